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
#include "server/core/stock_answers.h"
#include "server/core/usage.h"
#include "storage/blob_table.h"

namespace tunebank {

// InvalidArgument for a config that would crash Inductor.
absl::Status CheckInductorConfig(absl::string_view config);

// The key-value store that unmodified PyTorch expects. Inductor's autotune
// results become entries, and all else is a blob. Values come back byte for
// byte, but for the secrets in a graph. Thread-safe. InvalidArgument for a key
// past its limit; PermissionDenied for a write by a reader.
class StockCache {
 public:
  static constexpr size_t kAutotuneKeyBytes = 137;

  // All must outlive this.
  StockCache(Engine& engine, Aliases& aliases, BlobTable& blobs, Usage& usage,
             size_t cache_bytes)
      : engine_(engine),
        aliases_(aliases),
        usage_(usage),
        blobs_(blobs),
        answers_(cache_bytes) {}

  absl::StatusOr<std::optional<std::string>> Get(const Caller& caller,
                                                 absl::string_view key);

  // The same for many: it visits the value of each key in turn, or the error in
  // its place. The visitor must be quick.
  using ValueVisitor = absl::FunctionRef<void(
      const absl::Status&, std::optional<absl::string_view>)>;
  void GetAll(const Caller& caller, absl::Span<const absl::string_view> keys,
              ValueVisitor visit);

  // InvalidArgument for a value that would crash a reader, or make it write
  // outside its cache folder.
  absl::Status Set(const Caller& caller, absl::string_view key,
                   absl::string_view value);

  // The same for many, in order, with as few syncs as can be.
  struct Write {
    const Caller* caller;
    absl::string_view key;
    absl::string_view value;
    absl::Status result;
  };
  void SetAll(absl::Span<Write* const> writes);

  // Returns whether there was a value.
  absl::StatusOr<bool> Delete(const Caller& caller, absl::string_view key);

  // The deletion of Inductor's bundles of autotune results, which hold copies
  // of configs. Jobs make them again.
  absl::StatusOr<std::unique_ptr<Step>> PrepareToDropCopies(
      const Caller& caller);

 private:
  absl::Status GetUncached(
      const Caller& caller, absl::string_view key, absl::string_view name,
      ValueVisitor visit,
      absl::FunctionRef<void(const StockAnswers::Answer&)> serve);
  absl::StatusOr<std::unique_ptr<Step>> Prepare(const Caller& caller,
                                                absl::string_view key,
                                                absl::string_view value);

  Engine& engine_;
  Aliases& aliases_;
  Usage& usage_;
  BlobTable& blobs_;
  StockAnswers answers_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_STOCK_CACHE_H_
