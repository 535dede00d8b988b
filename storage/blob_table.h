#ifndef TUNEBANK_STORAGE_BLOB_TABLE_H_
#define TUNEBANK_STORAGE_BLOB_TABLE_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "storage/engine/step.h"
#include "storage/hot_cache.h"

namespace tunebank {

// Values that Tunebank does not understand, by name. The last write wins.
// Thread-safe. Errors are the engine's.
class BlobTable {
 public:
  using Value = std::optional<std::string>;

  // Overwrites what no reader of a blob may see.
  using Mask = void (*)(absl::string_view name, std::string& value);

  // `engine` must outlive the table. Values are masked as they are written, and
  // again as they are read, because a store may hold some that were not.
  BlobTable(Engine& engine, size_t cache_bytes, Mask mask)
      : engine_(engine), mask_(mask), cache_(cache_bytes, /*shards=*/16) {}

  absl::StatusOr<std::shared_ptr<const Value>> Get(absl::string_view name_space,
                                                   absl::string_view name);

  // Deletes the blob for nullopt. Returns whether there was one before.
  absl::StatusOr<bool> Set(absl::string_view name_space, absl::string_view name,
                           std::optional<absl::string_view> value);

  // The same, for a later transaction.
  std::unique_ptr<Step> PrepareSet(absl::string_view name_space,
                                   absl::string_view name,
                                   absl::string_view value);

  // The deletion of the blobs that now have that prefix, for a later
  // transaction.
  absl::StatusOr<std::unique_ptr<Step>> PrepareDeletion(
      absl::string_view name_space, absl::string_view prefix);

  // Deletes the least recently used, until `bytes` have gone. Returns how many.
  absl::StatusOr<uint64_t> Evict(absl::string_view name_space, uint64_t bytes);

  // For when the engine has been written some other way.
  void Forget() { cache_.Clear(); }

  // By its record's key.
  static absl::StatusOr<Value> Read(const Reader& snapshot,
                                    const std::string& key);

 private:
  class Change;
  class Deletion;

  std::atomic<int64_t>& LastRead(absl::string_view key);

  Engine& engine_;
  const Mask mask_;
  HotCache<Value> cache_;
  // When blobs were last read, by a hash that they may share. A restart forgets
  // it.
  std::vector<std::atomic<int64_t>> last_reads_ =
      std::vector<std::atomic<int64_t>>(size_t{1} << 17);
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_BLOB_TABLE_H_
