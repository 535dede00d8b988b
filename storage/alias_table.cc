#include "storage/alias_table.h"

#include <utility>

#include "absl/strings/str_cat.h"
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

absl::StatusOr<std::shared_ptr<const AliasRecord>> AliasTable::Find(
    absl::string_view name_space, absl::string_view file_hash) {
  const std::string key = AliasKey(name_space, file_hash);
  return cache_.FindOrLoad(
      key, [&] { return ReadAliases(engine_, key); },
      [](const AliasRecord& record) { return record.SpaceUsedLong(); });
}

AliasTable::Update::Update(AliasTable& table, absl::string_view name_space,
                           absl::string_view file_hash)
    : table_(table), key_(AliasKey(name_space, file_hash)) {}

absl::StatusOr<AliasRecord> AliasTable::Read(
    absl::string_view name_space, absl::string_view file_hash) const {
  return ReadAliases(engine_, AliasKey(name_space, file_hash));
}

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
  if (record.targets().empty()) {
    batch.Delete(Space::kRecords, key_);
  } else {
    batch.Put(Space::kRecords, key_, record.SerializeAsString());
  }
}

}  // namespace tunebank
