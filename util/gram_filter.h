// A gram filter is a bitmap of the runs of a few bytes in some text, so that a
// search can pass over text that cannot hold what it looks for. It ignores the
// case of ASCII letters. Filters are stored, so their bits must never change.

#ifndef TUNEBANK_UTIL_GRAM_FILTER_H_
#define TUNEBANK_UTIL_GRAM_FILTER_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

// The length of a run, unless another is given. At most 8.
inline constexpr size_t kGramBytes = 6;

// A filter of `bytes` bytes, which must not be 0.
std::string MakeGramFilter(absl::string_view text, size_t bytes,
                           size_t gram_bytes = kGramBytes);

// False only if the text does not hold `part`. An empty filter holds all.
bool MayHold(absl::string_view filter, absl::string_view part,
             size_t gram_bytes = kGramBytes);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_GRAM_FILTER_H_
