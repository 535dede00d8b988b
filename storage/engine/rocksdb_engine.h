#ifndef TUNEBANK_STORAGE_ENGINE_ROCKSDB_ENGINE_H_
#define TUNEBANK_STORAGE_ENGINE_ROCKSDB_ENGINE_H_

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "storage/engine/engine.h"

namespace rocksdb {
class Env;
}  // namespace rocksdb

namespace tunebank {

struct RocksDbOptions {
  // A batch of this many records is written as sorted files and handed to
  // RocksDB whole, which is several times faster than going through its log.
  size_t min_changes_to_ingest = 10'000;
  // Gets RocksDB's background errors, on any thread. May be unset.
  std::function<void(absl::string_view)> warn;
  // In place of the system's files, for tests. It must outlive the engine.
  rocksdb::Env* environment = nullptr;
};

// Opens the database in `folder`, or makes one. Concurrent transactions share
// one sync of the log.
absl::StatusOr<std::unique_ptr<Engine>> OpenRocksDbEngine(
    const std::filesystem::path& folder, const RocksDbOptions& options = {});

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_ROCKSDB_ENGINE_H_
