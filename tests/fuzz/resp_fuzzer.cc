// A stream gives the same commands however it is cut into pieces.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "server/redis/resp.h"

namespace {

std::vector<std::string> Commands(absl::string_view bytes, size_t piece,
                                  bool trusted) {
  tunebank::RespReader reader;
  reader.set_trusted(trusted);
  std::vector<std::string> commands;
  std::vector<absl::string_view> words;
  for (size_t start = 0; start < bytes.size(); start += piece) {
    reader.Append(bytes.substr(start, piece));
    absl::StatusOr<bool> whole;
    while ((whole = reader.Next(words)).value_or(false)) {
      if (words.empty()) std::abort();
      commands.push_back(absl::StrJoin(words, "|"));
    }
    if (!whole.ok()) break;
  }
  return commands;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const bool trusted : {false, true}) {
    if (Commands(bytes, size, trusted) !=
        Commands(bytes, 1 + size % 7, trusted))
      std::abort();
  }
  return 0;
}
