#ifndef TUNEBANK_CLIENT_CPP_ENDPOINT_H_
#define TUNEBANK_CLIENT_CPP_ENDPOINT_H_

#include <string>

#include "absl/status/statusor.h"

namespace tunebank {

// Which server to use, and as whom.
struct Endpoint {
  // Reads TUNEBANK_URL, TUNEBANK_TOKEN, TUNEBANK_NAMESPACE, TUNEBANK_WRITER,
  // TUNEBANK_JOB, TUNEBANK_TLS_CA, TUNEBANK_TLS_CERT and TUNEBANK_TLS_KEY.
  // With no URL it finds the server on the default data folder, or is
  // Unavailable. That server's token goes to no other server.
  static absl::StatusOr<Endpoint> FromEnvironment();

  // "grpc://HOST:PORT", or "grpcs://HOST:PORT" for TLS. Further servers of the
  // same store may follow, after commas.
  std::string url;
  std::string token;
  std::string name_space;  // Empty for the token's own.
  std::string writer;      // Recorded with each write.
  std::string job;         // What lookups are counted under. May be empty.
  // PEM files for TLS: an authority in place of the system's, and this client's
  // own. Each may be empty.
  std::string tls_authority;
  std::string tls_certificate;
  std::string tls_key;
};

// This machine's name.
std::string HostName();

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_ENDPOINT_H_
