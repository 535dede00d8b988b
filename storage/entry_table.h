#ifndef TUNEBANK_STORAGE_ENTRY_TABLE_H_
#define TUNEBANK_STORAGE_ENTRY_TABLE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/entry_filter.h"
#include "proto/key.h"
#include "proto/match.h"
#include "storage/change_stamps.h"
#include "storage/engine/engine.h"
#include "storage/hot_cache.h"
#include "storage/key_offers.h"
#include "storage/record_keys.h"
#include "storage/records.pb.h"
#include "storage/zone_index.h"

namespace tunebank {

// The entry for `environment`, which is made if it is new. A record's entries
// are sorted by Environment::id.
EntryRecord& FindOrAddEntry(KeyRecord& record, const Environment& environment);

// Resolves one key's entries again, after a change to them.
struct Resolver {
  void operator()(EntryRecord& entry) const {
    Resolve(revocations, key, entry);
  }

  const Revocations& revocations;
  KeyParts key;
};

// The record of each key, and a hot cache of their winners. Every record that
// it gives out is resolved (winner.h). Thread-safe. Errors are the engine's.
class EntryTable {
 public:
  // `engine` must outlive the table.
  EntryTable(Engine& engine, size_t cache_bytes);

  // Visits the winners of each of `keys` once, in no fixed order. The keys are
  // encoded, in any spelling; InvalidArgument, with its number, for a bad one.
  // The visitor must not use the table.
  using WinnerVisitor =
      absl::FunctionRef<void(size_t index, absl::Span<const Offer> winners)>;
  absl::Status FindWinners(absl::string_view name_space,
                           absl::Span<const absl::string_view> keys,
                           WinnerVisitor visit);

  // An unknown key has a record with no entries.
  static absl::StatusOr<KeyRecord> Read(const Reader& reader,
                                        absl::string_view name_space,
                                        const Key& key);

  // Visits the record of each encoded key, in the order given.
  static absl::Status ReadMany(
      const Reader& reader, absl::string_view name_space,
      absl::Span<const std::string> keys,
      absl::FunctionRef<void(size_t index, const KeyRecord&)> visit);

  // Visits, in order, the keys whose encoding starts with `prefix` and whose
  // position is past `after`, until the visitor returns false. The visitor
  // calls `load` if it wants the record. Keys whose entries lack one of `terms`
  // in their SearchText may be passed over.
  using RecordLoader = absl::FunctionRef<absl::StatusOr<KeyRecord>()>;
  using ScanVisitor = absl::FunctionRef<absl::StatusOr<bool>(
      absl::string_view position, const KeyParts& key, RecordLoader load)>;
  absl::Status Scan(absl::string_view name_space, absl::string_view prefix,
                    absl::string_view after, ScanVisitor visit,
                    absl::Span<const std::string> terms = {}) const;

  // Visits the entries that match, in key order.
  using EntryVisitor =
      absl::FunctionRef<void(const KeyParts& key, const EntryRecord& entry)>;
  absl::Status ForEach(absl::string_view name_space, const EntryFilter& filter,
                       EntryVisitor visit) const;

  // For when the engine has been written some other way.
  void Forget();

  // For when the revocations have changed.
  void ForgetWinners();

  const ChangeStamps& stamps() const { return stamps_; }  // By encoded key.

  // Has scans with terms get quicker, from soon and for some minutes.
  void ExpectSearches() const {
    // It would not see the writes of other servers.
    if (!engine_.is_shared()) zones_.KeepFresh();
  }

  // A change to some keys' records, as a part of one Engine::Transact. It must
  // outlive that call, and be destroyed before the write is acknowledged: that
  // is when the cache forgets the keys.
  class Update {
   public:
    // `encoded_keys` are distinct, and best sorted.
    Update(EntryTable& table, absl::string_view name_space,
           absl::Span<const absl::string_view> encoded_keys);
    Update(const Update&) = delete;
    Update& operator=(const Update&) = delete;
    ~Update();

    // What the transaction must guard.
    const std::vector<absl::string_view>& guarded() const {
      return record_keys_.views();
    }

    // Lets `edit` change each key's record, and adds those for which it returns
    // true to `batch`. One with no entries is deleted. A large update edits
    // several keys at once. The record's version is already the new one.
    // InvalidArgument if it grows past a limit.
    using Editor = absl::FunctionRef<bool(size_t index, KeyRecord& record,
                                          const Resolver& resolve)>;
    absl::Status Apply(const Reader& reader, Editor edit, Batch& batch) const;

   private:
    struct Edits;

    absl::Status EditRun(const Reader& reader, const Revocations& revocations,
                         Editor edit, size_t first, size_t count,
                         Edits& edits) const;

    EntryTable& table_;
    const std::string name_space_;
    const std::string prefix_;
    const RecordKeys record_keys_;
    const uint64_t unix_micros_;
  };

 private:
  Engine& engine_;
  HotCache<KeyOffers> cache_;  // By record key. Absent keys are cached too.
  mutable ZoneIndex zones_;
  ChangeStamps stamps_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENTRY_TABLE_H_
