#ifndef TUNEBANK_UTIL_ERRORS_H_
#define TUNEBANK_UTIL_ERRORS_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// An InvalidArgument error whose message is the concatenation of `pieces`.
template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Puts "`place`: " before the message of an error. Passes OK through.
inline absl::Status At(absl::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

// Whether `status` is an error that the request itself does not explain.
inline bool IsServersFault(const absl::Status& status) {
  return !status.ok() && !absl::IsInvalidArgument(status) &&
         !absl::IsNotFound(status) && !absl::IsFailedPrecondition(status);
}

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_ERRORS_H_
