#ifndef TUNEBANK_SERVER_STORE_H_
#define TUNEBANK_SERVER_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/options.h"
#include "storage/data_folder.h"
#include "storage/engine/engine.h"

namespace tunebank {

// A data folder, and the engine that goes with it.
struct Store {
  // Errors are those of the folder and of the engine.
  static absl::StatusOr<Store> Open(const ServerOptions& options);

  std::unique_ptr<DataFolder> folder;
  std::unique_ptr<Engine> engine;
};

// Does a command other than serving, and prints its outcome.
absl::Status RunStoreCommand(const ServerCommand& command);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_STORE_H_
