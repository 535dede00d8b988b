#ifndef TUNEBANK_SERVER_CORE_VERSION_CHANGE_H_
#define TUNEBANK_SERVER_CORE_VERSION_CHANGE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/result_set.h"
#include "server/core/caller.h"
#include "storage/bundle_table.h"
#include "storage/entry_table.h"

namespace tunebank {

// Makes the entries offer one version of a bundle, in place of whichever they
// offer now. Pushes, rollbacks and all else that changes the current version
// come down to this. It must be made and applied within one Sequencer::Commit.
// Errors are the engine's.
class VersionChange {
 public:
  // For a version that is being pushed. If `replaced` is not null, the rows of
  // its files arrive anew in replace mode, even those that are repeated. `rows`
  // are sorted, and must outlive the result.
  static absl::StatusOr<std::unique_ptr<VersionChange>> ForPush(
      const Reader& reader, const Caller& caller, const v1::BundleInfo& version,
      const Manifest& manifest, ResultRows rows, const Manifest* replaced);

  // For a stored version, whose offers get their old places back. Null stands
  // for no version.
  static absl::StatusOr<std::unique_ptr<VersionChange>> ForReturn(
      const Engine& engine, const Caller& caller, const std::string& bundle,
      const v1::BundleInfo* version);

  // The encoded keys of both versions, sorted.
  const std::vector<absl::string_view>& keys() const { return keys_; }

  // Edits the record of the key at `index`, and returns in how many entries. It
  // may be called for several keys at once.
  int Apply(size_t index, const Resolver& resolve, KeyRecord& record);

  // Adds to the transaction what the next change needs.
  void Finish(Batch& batch) const;

  // The rest tells what Apply did.

  // One for each of the version's entries, in the order of its rows.
  struct Effect {
    enum class Kind : uint8_t { kRepeated, kChanged, kAdded };
    Kind kind = Kind::kRepeated;
    v1::Mode mode = v1::MODE_IMPROVE;
    uint64_t sequence = 0;
    std::string outranked_by;  // As PushBundleResponse names sources.
  };
  const std::vector<Effect>& effects() const { return effects_; }

  v1::Counts Count() const;

  // For Manifest::arrivals.
  std::string PackArrivals() const;

 private:
  struct KeyRows {
    ResultRows rows;
    size_t first_effect = 0;
    int removed = 0;  // Entries that have no successor.
  };

  VersionChange(const Caller& caller, const std::string& bundle)
      : bundle_(bundle), table_(caller.name_space, bundle) {}

  void ReadOrigins(const v1::BundleInfo& version, const Manifest& manifest);
  absl::Status ListKeys(const Reader& reader, ResultRows rows);
  const v1::Origin& OriginOf(const ResultRow& row) const;

  bool Offer(ResultRows rows, size_t place, uint64_t now,
             const Resolver& resolve, EntryRecord& entry);
  void Place(const ResultRow& best, const v1::Submission* old, size_t place,
             uint64_t now);
  bool IsCurrent(const v1::Submission& offer, const ResultRow& row,
                 const Effect& effect) const;
  // Notes the failures that `rows` report, for when not all are on offer.
  bool UpdateFailures(ResultRows rows, EntryRecord& entry) const;
  int RemoveOthers(KeyRows& key, const Resolver& resolve, KeyRecord& record);

  const std::string bundle_;
  const BundleTable table_;
  v1::Origin origin_;
  absl::flat_hash_map<std::string, v1::Origin> merged_origins_;  // By path.
  absl::flat_hash_set<std::string> replaced_paths_;
  bool is_push_ = false;
  ResultSet stored_rows_;
  Arrivals stored_arrivals_;

  ResultRows rows_;
  std::string old_keys_;
  OfferedKeys new_keys_;  // Empty if they are the old ones.
  std::vector<absl::string_view> keys_;
  std::vector<KeyRows> rows_by_key_;
  std::vector<Effect> effects_;
  std::vector<v1::Verdict> verdicts_;  // By row.
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_VERSION_CHANGE_H_
