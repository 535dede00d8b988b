#ifndef TUNEBANK_LOGS_SCANNER_H_
#define TUNEBANK_LOGS_SCANNER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

struct hs_database;
struct hs_scratch;

namespace tunebank {

// Looks for many patterns in one pass, at gigabytes a second. Thread-safe.
class Scanner {
 public:
  enum class Syntax {
    kLiteral,  // Any non-empty text.
    kRegex,    // Simple expressions of our own; a bad one aborts the program.
  };

  Scanner(const std::vector<std::string>& patterns, Syntax syntax);

  // Reports each match, in about the order of their ends. `text` is below
  // 4 GiB.
  using Visitor = absl::FunctionRef<void(size_t pattern, size_t end)>;
  void Scan(absl::string_view text, Visitor visit) const;

 private:
  // Null if there are no patterns.
  std::shared_ptr<hs_database> database_;
  std::shared_ptr<hs_scratch> scratch_;  // Each scan works in a copy.
};

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_SCANNER_H_
