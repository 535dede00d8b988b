#ifndef TUNEBANK_LOGS_LOG_PARSER_H_
#define TUNEBANK_LOGS_LOG_PARSER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

class Dialect;

// Turns the lines of a log, which may mix many tools' output, into events. Any
// bytes are safe. Not thread-safe.
class LogParser {
 public:
  LogParser();
  LogParser(LogParser&&) noexcept;
  ~LogParser();

  // Give it the lines in order, without their line feeds. Null for plain text.
  // The event lasts until the next call.
  const v1::Event* Parse(absl::string_view line);

  // Parses only those of `lines` that may be notable, as Dialect defines it,
  // which is far quicker. `index` counts from 0.
  using Visitor = absl::FunctionRef<void(uint64_t index, absl::string_view line,
                                         const v1::Event& event)>;
  void Skim(absl::string_view lines, Visitor visit);

 private:
  using Dialects = std::vector<std::unique_ptr<Dialect>>;

  // For text with no carriage return.
  bool ParseSegment(absl::string_view text, v1::Event& event);

  absl::flat_hash_map<std::string, Dialects> by_rank_;
  v1::Event event_;
};

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_LOG_PARSER_H_
