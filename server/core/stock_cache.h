#ifndef TUNEBANK_SERVER_CORE_STOCK_CACHE_H_
#define TUNEBANK_SERVER_CORE_STOCK_CACHE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/core/aliases.h"
#include "server/core/caller.h"
#include "server/core/usage.h"
#include "storage/blob_table.h"

namespace tunebank {

// InvalidArgument for a config that would crash Inductor.
absl::Status CheckInductorConfig(absl::string_view config);

// The key-value store that unmodified PyTorch expects. Inductor's autotune
// results become entries, and all else is a blob. Values come back byte for
// byte. Thread-safe. InvalidArgument for a key past its limit; PermissionDenied
// for a write by a reader.
class StockCache {
 public:
  using Value = std::shared_ptr<const std::optional<std::string>>;

  // All three must outlive this.
  StockCache(Aliases& aliases, BlobTable& blobs, Usage& usage)
      : aliases_(aliases), usage_(usage), blobs_(blobs) {}

  absl::StatusOr<Value> Get(const Caller& caller, absl::string_view key);

  // InvalidArgument for a value that would crash a reader, or make it write
  // outside its cache folder.
  absl::Status Set(const Caller& caller, absl::string_view key,
                   absl::string_view value);

  // Returns whether there was a value.
  absl::StatusOr<bool> Delete(const Caller& caller, absl::string_view key);

  // Deletes Inductor's bundles of autotune results, which hold copies of
  // configs. Jobs make them again.
  absl::Status DropCopiesOfResults(const Caller& caller);

 private:
  Aliases& aliases_;
  Usage& usage_;
  BlobTable& blobs_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_STOCK_CACHE_H_
