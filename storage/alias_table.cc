#include "storage/alias_table.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "proto/key.h"
#include "proto/limits.h"
#include "storage/record_keys.h"
#include "storage/records.h"

namespace tunebank {
namespace {

std::string AliasKey(absl::string_view name_space,
                     absl::string_view file_hash) {
  return absl::StrCat(TablePrefix(Table::kAliases, name_space), file_hash);
}

absl::StatusOr<AliasRecord> ReadAliases(const Reader& reader,
                                        const std::string& key) {
  ASSIGN_OR_RETURN(std::optional<AliasRecord> record,
                   GetRecord<AliasRecord>(reader, key));
  return std::move(record).value_or(AliasRecord());
}

}  // namespace

absl::StatusOr<std::vector<std::shared_ptr<const AliasRecord>>>
AliasTable::Find(absl::string_view name_space,
                 absl::Span<const std::string> file_hashes) {
  std::vector<std::shared_ptr<const AliasRecord>> records;
  std::vector<absl::string_view> cold;
  std::vector<uint64_t> epochs;
  for (const std::string& file_hash : file_hashes) {
    HotCache<AliasRecord>::Probe probe =
        cache_.Find(AliasKey(name_space, file_hash));
    if (records.emplace_back(std::move(probe.value)) != nullptr) continue;
    cold.emplace_back(file_hash);
    epochs.push_back(probe.epoch);
  }
  ASSIGN_OR_RETURN(std::vector<AliasRecord> loaded, Load(name_space, cold));
  size_t i = 0;
  for (std::shared_ptr<const AliasRecord>& record : records) {
    if (record != nullptr) continue;
    record = std::make_shared<const AliasRecord>(std::move(loaded[i]));
    cache_.Fill(AliasKey(name_space, cold[i]), epochs[i], record,
                record->SpaceUsedLong());
    ++i;
  }
  return records;
}

absl::StatusOr<std::vector<AliasRecord>> AliasTable::Load(
    absl::string_view name_space,
    absl::Span<const absl::string_view> file_hashes) const {
  const RecordKeys keys(TablePrefix(Table::kAliases, name_space), file_hashes);
  std::vector<std::string> unnamed_prefixes;
  for (const absl::string_view file_hash : file_hashes) {
    unnamed_prefixes.push_back(TablePrefix(Table::kEntries, name_space) +
                               Key::UnnamedPrefix(file_hash));
  }
  std::vector<AliasRecord> records(file_hashes.size());
  absl::flat_hash_set<std::pair<size_t, std::string>> listed;
  RETURN_IF_ERROR(engine_.MultiGet(
      keys.views(), [&](size_t i, std::optional<absl::string_view> value) {
        RETURN_IF_ERROR(ParseRecord(value.value_or(""), records[i]));
        for (const AliasRecord::Target& target : records[i].targets())
          listed.emplace(i, target.tuning_hash());
        return absl::OkStatus();
      }));
  RETURN_IF_ERROR(engine_.ListKeys(
      unnamed_prefixes, limits::kAliasesPerFile,
      [&](size_t i, absl::string_view rest) {
        const std::string hash(rest.substr(0, rest.find('\0')));
        if (listed.emplace(i, hash).second)
          records[i].add_targets()->set_tuning_hash(hash);
      }));
  return records;
}

absl::StatusOr<AliasRecord> AliasTable::Read(
    absl::string_view name_space, absl::string_view file_hash) const {
  return ReadAliases(engine_, AliasKey(name_space, file_hash));
}

AliasTable::Update::Update(AliasTable& table, absl::string_view name_space,
                           absl::string_view file_hash)
    : table_(table), key_(AliasKey(name_space, file_hash)) {}

AliasTable::Update::~Update() {
  table_.cache_.Invalidate(key_);
  table_.stamps_.NoteChange(
      absl::string_view(key_).substr(key_.find('\0') + 1));
}

absl::StatusOr<AliasRecord> AliasTable::Update::Read(
    const Reader& reader) const {
  return ReadAliases(reader, key_);
}

void AliasTable::Update::Write(const AliasRecord& record, Batch& batch) const {
  if (record.targets().empty() && record.former_targets().empty()) {
    batch.Delete(Space::kRecords, key_);
  } else {
    batch.Put(Space::kRecords, key_, record.SerializeAsString());
  }
}

}  // namespace tunebank
