#ifndef TUNEBANK_SERVER_SERVER_H_
#define TUNEBANK_SERVER_SERVER_H_

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "proto/local_server.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "server/metrics.h"
#include "server/options.h"
#include "storage/data_folder.h"
#include "util/periodic.h"

namespace tunebank {

// A running server: its data folder, its core, its upkeep and its doors.
// Destroying it drains the doors and closes the store.
class Server {
 public:
  // When this returns, the doors are open and connection.json is written. If a
  // port or the folder cannot be had, nothing has changed.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);
  ~Server();

  const LocalServer& connection() const { return connection_; }

 private:
  Server(std::filesystem::path path, std::unique_ptr<DataFolder> folder);

  absl::Status OpenDoors(const ServerOptions& options, const TlsKeys& tls);
  // Notices a full or failing store, and when that is over.
  void WatchStore();
  void KeepBudgets();

  const std::filesystem::path path_;
  LocalServer connection_;
  absl::Time next_pruning_;
  // In the order that they start.
  const std::unique_ptr<DataFolder> folder_;
  std::unique_ptr<Bank> bank_;
  std::optional<Metrics> metrics_;
  std::optional<Periodic> watcher_;
  std::optional<Periodic> janitor_;
  // These two only if servers share the store.
  std::optional<Periodic> forgetter_;
  std::optional<Periodic> renewer_;
  std::unique_ptr<Door> web_;
  std::unique_ptr<Door> redis_;
  std::unique_ptr<Door> grpc_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_SERVER_H_
