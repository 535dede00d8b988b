#ifndef TUNEBANK_SERVER_SERVER_H_
#define TUNEBANK_SERVER_SERVER_H_

#include <cstddef>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "proto/local_server.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "storage/data_folder.h"
#include "util/address.h"

namespace tunebank {

struct ServerOptions {
  std::filesystem::path data = DefaultDataFolder();
  Address grpc = {"127.0.0.1", 7410};
  Address redis = {"127.0.0.1", 7411};
  Address http = {"127.0.0.1", 7412};
  size_t cache_mib = 256;
};

// A running server: its data folder, its core and its doors. Destroying it
// drains the doors and closes the store.
class Server {
 public:
  // When this returns, the doors are open and connection.json is written. If a
  // port or the folder cannot be had, nothing has changed.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);

  ~Server();

  const LocalServer& connection() const { return connection_; }

  // Cleans up after crashes. Call it now and then; it logs its own errors.
  void Tidy();

 private:
  Server(std::filesystem::path path, std::unique_ptr<DataFolder> folder);

  const std::filesystem::path path_;
  LocalServer connection_;
  // In the order that they start.
  const std::unique_ptr<DataFolder> folder_;
  std::unique_ptr<Bank> bank_;
  std::unique_ptr<Door> web_;
  std::unique_ptr<Door> redis_;
  std::unique_ptr<Door> grpc_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_SERVER_H_
