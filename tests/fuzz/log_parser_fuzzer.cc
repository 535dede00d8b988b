// Any bytes parse, into events that can be sent.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "absl/strings/str_split.h"
#include "logs/diff.h"
#include "logs/log_parser.h"
#include "logs/summary.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  // Parsing a message checks that its strings are UTF-8.
  const auto check = [](auto message) {
    if (!message.ParseFromString(message.SerializeAsString())) std::abort();
  };
  tunebank::LogParser parser;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (const tunebank::v1::Event* event = parser.Parse(line)) check(*event);
    tunebank::HashIgnoringNoise(line);
  }
  tunebank::LogSummary summary({"mm", "grouped_gemm"});
  summary.Add(text);
  tunebank::v1::TraceInfo info;
  summary.Describe(info);
  check(info);
  return 0;
}
