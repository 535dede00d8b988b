// Comparing the logs of two runs. Thread-safe.

#ifndef TUNEBANK_LOGS_DIFF_H_
#define TUNEBANK_LOGS_DIFF_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tunebank {

// Equal for lines that differ only in addresses, process ids, timestamps,
// colours or their line ending.
uint64_t HashIgnoringNoise(absl::string_view line);

// Lines of one log that others took the place of. Either run may be empty.
struct Replacement {
  size_t old_start = 0;
  size_t old_count = 0;
  size_t new_start = 0;
  size_t new_count = 0;
};

// Visits, in order, replacements that turn one list of hashes into the other.
// It takes linear time, and so they are not always the fewest possible.
void DiffLines(absl::Span<const uint64_t> old_lines,
               absl::Span<const uint64_t> new_lines,
               absl::FunctionRef<void(const Replacement&)> visit);

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_DIFF_H_
