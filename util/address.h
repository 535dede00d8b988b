#ifndef TUNEBANK_UTIL_ADDRESS_H_
#define TUNEBANK_UTIL_ADDRESS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// A TCP endpoint.
struct Address {
  // Reads "HOST:PORT" or "[IPV6]:PORT". InvalidArgument otherwise.
  static absl::StatusOr<Address> Parse(absl::string_view text);

  std::string ToString() const;

  // Whether the host stands for every interface.
  bool IsWildcard() const { return host == "0.0.0.0" || host == "::"; }

  bool IsLoopback() const {
    return host == "localhost" || host == "::1" ||
           (host.starts_with("127.") &&
            host.find_first_not_of("0123456789.") == std::string::npos);
  }

  std::string host;  // Without brackets.
  uint16_t port = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_ADDRESS_H_
