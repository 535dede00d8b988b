// Zstandard frames with a checksum. Thread-safe.

#ifndef TUNEBANK_UTIL_COMPRESSION_H_
#define TUNEBANK_UTIL_COMPRESSION_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

std::string Compress(absl::string_view bytes, int level = 1);

// DataLoss if `frame` is damaged or holds more than `max_bytes`.
absl::StatusOr<std::string> Decompress(absl::string_view frame,
                                       size_t max_bytes);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_COMPRESSION_H_
