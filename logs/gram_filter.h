// A gram filter is a bitmap of the runs of six bytes in some text, so that a
// search can pass over text that cannot hold what it looks for. It ignores the
// case of ASCII letters. Filters are stored, so their bits must never change.

#ifndef TUNEBANK_LOGS_GRAM_FILTER_H_
#define TUNEBANK_LOGS_GRAM_FILTER_H_

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

inline constexpr size_t kGramBytes = 6;

// A filter of `bytes` bytes, which must not be 0.
std::string MakeGramFilter(absl::string_view text, size_t bytes);

// False only if the text does not hold `part`. An empty filter holds all.
bool MayHold(absl::string_view filter, absl::string_view part);

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_GRAM_FILTER_H_
