// How a server tells the clients on its machine where it is.

#ifndef TUNEBANK_PROTO_LOCAL_SERVER_H_
#define TUNEBANK_PROTO_LOCAL_SERVER_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tunebank {

// $TUNEBANK_DATA, else "tunebank" in $XDG_DATA_HOME or in ~/.local/share.
std::filesystem::path DefaultDataFolder();

// The content of a data folder's connection.json.
struct LocalServer {
  // Unavailable if no server has announced itself in `folder`.
  static absl::StatusOr<LocalServer> Read(const std::filesystem::path& folder);

  // Removes the announcement, if there is one.
  static void Withdraw(const std::filesystem::path& folder);

  // Writes the file in one step, readable by its owner alone.
  absl::Status Announce(const std::filesystem::path& folder) const;

  std::string grpc;  // HOST:PORT.
  std::string redis;
  std::string http;
  std::string token;
  bool tls = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_LOCAL_SERVER_H_
