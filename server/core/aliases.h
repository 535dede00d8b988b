#ifndef TUNEBANK_SERVER_CORE_ALIASES_H_
#define TUNEBANK_SERVER_CORE_ALIASES_H_

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/selector.h"
#include "server/core/caller.h"
#include "storage/alias_table.h"
#include "storage/engine/step.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Whether `text` is a SHA-256 in lower-case hexadecimal, as an alias's parts
// are.
bool IsHexHash(absl::string_view text);

// InvalidArgument unless both parts are such hashes.
absl::Status CheckAlias(const v1::Alias& alias);

// Results by Inductor's own names for them. An alias stands for one entry: a
// plug-in's or, for what stock PyTorch stored, an unnamed entry of its own.
// Thread-safe. Aliases must have passed CheckAlias; errors are the engine's.
class Aliases {
 public:
  // Both must outlive this.
  Aliases(Engine& engine, EntryTable& entries, size_t cache_bytes)
      : engine_(engine), entries_(entries), table_(engine, cache_bytes) {}

  // The winner, whatever its environment. It is read past the caches.
  struct Result {
    std::string key;     // Encoded.
    std::string config;  // Empty if there is none.
    float tuning_seconds = 0;
    std::array<ChangeStamps::Stamp, 2> stamps;
  };
  absl::StatusOr<Result> Get(const Caller& caller,
                             const v1::Alias& alias) const;

  // Whether the result that has these would be the same now.
  bool Holds(const std::array<ChangeStamps::Stamp, 2>& stamps) const {
    return table_.stamps().Holds(stamps[0]) &&
           entries_.stamps().Holds(stamps[1]);
  }

  // For when the engine has been written some other way.
  void Forget() { table_.Forget(); }

  // Visits the results with these file hashes that no plug-in has named. It
  // takes few round trips to a remote engine, however many there are.
  absl::Status FindUnnamed(
      const Caller& caller, absl::Span<const std::string> file_hashes,
      absl::FunctionRef<void(v1::LookupResponse::Unnamed&)> visit);

  // Makes the alias stand for its unnamed entry, with this winner. A named
  // entry is left alone, since the writer's environment is unknown. A
  // distorted result is dropped, and so is one that a pin or a revocation keeps
  // out.
  absl::Status Set(const Caller& caller, const v1::Alias& alias,
                   v1::Measurement measurement, v1::Origin origin);

  // The same, for a later transaction. `caller` must outlive the step.
  absl::StatusOr<std::unique_ptr<Step>> PrepareSet(const Caller& caller,
                                                   const v1::Alias& alias,
                                                   v1::Measurement measurement,
                                                   v1::Origin origin);

  // Makes the alias stand for the entry of `selector`, whose winner is
  // `config`, if the alias is new or its unnamed entry has that very config.
  absl::Status Name(const Caller& caller, const v1::Alias& alias,
                    const Selector& selector, const std::string& config);

  // Moves each unnamed result with this file hash to the entry that `name`
  // gives for its alias, and returns those entries.
  using Namer = absl::FunctionRef<absl::StatusOr<Selector>(const v1::Alias&)>;
  absl::StatusOr<std::vector<Selector>> NameByTrace(
      const Caller& caller, const std::string& file_hash, Namer name);

  // Removes the alias and its unnamed entry's results, unless it stands for a
  // pinned entry. Returns whether there was one.
  absl::StatusOr<bool> Delete(const Caller& caller, const v1::Alias& alias);

 private:
  // What an alias stands for, as a transaction sees it.
  struct State {
    bool IsNamed() const {
      return target.has_value() && !target->key().empty();
    }
    bool IsNamedAndPinned() const {
      return named.has_value() && named->pin() != 0;
    }

    std::optional<AliasRecord::Target> target;
    // The named entry that it stood for before this change, and one that it had
    // left earlier.
    const std::optional<EntryRecord>& named;
    const std::optional<EntryRecord>& former;
    const Resolver& resolve;  // For the unnamed key.
    KeyRecord& unnamed;
    std::optional<EntryRecord>& moved;
  };
  class Change;

  // Lets `edit` change an alias's state, and stores it if that returns true.
  // What it leaves in `moved` becomes the entry of `destination`.
  absl::Status Edit(const Caller& caller, const v1::Alias& alias,
                    absl::FunctionRef<bool(State&)> edit,
                    const Selector* destination = nullptr);

  Engine& engine_;
  EntryTable& entries_;
  AliasTable table_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_ALIASES_H_
