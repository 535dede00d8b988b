#ifndef TUNEBANK_STORAGE_BLOB_TABLE_H_
#define TUNEBANK_STORAGE_BLOB_TABLE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "storage/hot_cache.h"

namespace tunebank {

// Values that Tunebank does not understand, by name. The last write wins.
// Thread-safe. Errors are the engine's.
class BlobTable {
 public:
  using Value = std::optional<std::string>;

  // `engine` must outlive the table, and be written through no other one.
  BlobTable(Engine& engine, size_t cache_bytes)
      : engine_(engine), cache_(cache_bytes, /*shards=*/16) {}

  absl::StatusOr<std::shared_ptr<const Value>> Get(absl::string_view name_space,
                                                   absl::string_view name);

  // Deletes the blob for nullopt. Returns whether there was one before.
  absl::StatusOr<bool> Set(absl::string_view name_space, absl::string_view name,
                           std::optional<absl::string_view> value);

  absl::Status DeleteByPrefix(absl::string_view name_space,
                              absl::string_view prefix);

 private:
  absl::StatusOr<Value> Load(const std::string& key) const;

  Engine& engine_;
  HotCache<Value> cache_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_BLOB_TABLE_H_
