#ifndef TUNEBANK_UTIL_URL_H_
#define TUNEBANK_UTIL_URL_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// The path and query of a URL, decoded.
struct UrlTarget {
  std::string path;
  std::map<std::string, std::string> parameters;
};

// Reads "/path?name=value". InvalidArgument if it is malformed.
absl::StatusOr<UrlTarget> ParseUrlTarget(absl::string_view text);

// The inverse. Leaves out the parameters that are empty.
std::string FormatUrlTarget(const UrlTarget& target);

// `text` with all but letters, digits and "-._~" percent-encoded.
std::string PercentEncode(absl::string_view text);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_URL_H_
