#ifndef TUNEBANK_STORAGE_ALIAS_TABLE_H_
#define TUNEBANK_STORAGE_ALIAS_TABLE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "storage/change_stamps.h"
#include "storage/engine/engine.h"
#include "storage/hot_cache.h"
#include "storage/records.pb.h"

namespace tunebank {

// Inductor's aliases, and a hot cache of them. One record has all that share a
// file hash, because only that hash is known in time to prefetch. An alias
// that stands for its unnamed entry needs no place in it, since that entry's
// key spells the alias. Thread-safe. Errors are the engine's.
class AliasTable {
 public:
  // `engine` must outlive the table.
  AliasTable(const Engine& engine, size_t cache_bytes)
      : engine_(engine), cache_(cache_bytes, /*shards=*/16) {}

  // For each hash, every alias that has it, those of unnamed entries too.
  absl::StatusOr<std::vector<std::shared_ptr<const AliasRecord>>> Find(
      absl::string_view name_space, absl::Span<const std::string> file_hashes);

  // The stored record alone, past the cache. An unknown hash has no targets.
  absl::StatusOr<AliasRecord> Read(absl::string_view name_space,
                                   absl::string_view file_hash) const;

  // For when the engine has been written some other way.
  void Forget() {
    cache_.Clear();
    stamps_.NoteChangeOfAll();
  }

  const ChangeStamps& stamps() const { return stamps_; }  // By file hash.

  // A change to one record, with the same rules as EntryTable::Update.
  class Update {
   public:
    Update(AliasTable& table, absl::string_view name_space,
           absl::string_view file_hash);
    Update(const Update&) = delete;
    Update& operator=(const Update&) = delete;
    ~Update();

    absl::string_view guarded() const { return key_; }

    absl::StatusOr<AliasRecord> Read(const Reader& reader) const;
    void Write(const AliasRecord& record, Batch& batch) const;

   private:
    AliasTable& table_;
    const std::string key_;
  };

 private:
  absl::StatusOr<std::vector<AliasRecord>> Load(
      absl::string_view name_space,
      absl::Span<const absl::string_view> file_hashes) const;

  const Engine& engine_;
  HotCache<AliasRecord> cache_;
  ChangeStamps stamps_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ALIAS_TABLE_H_
