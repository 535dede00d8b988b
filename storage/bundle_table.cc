#include "storage/bundle_table.h"

#include "absl/strings/str_cat.h"
#include "storage/counters.h"

namespace tunebank {

BundleTable::BundleTable(absl::string_view name_space, absl::string_view name)
    : name_space_(name_space),
      name_(name),
      latest_key_(KeyIn(Table::kLatestBundles, "")) {}

absl::Status BundleTable::ScanLatest(const Reader& reader,
                                     absl::string_view name_space,
                                     absl::string_view after,
                                     RecordVisitor<v1::BundleInfo> visit) {
  return ScanRecords(reader, TablePrefix(Table::kLatestBundles, name_space),
                     after, visit);
}

absl::Status BundleTable::ScanVersions(
    const Reader& reader, absl::string_view after,
    RecordVisitor<v1::BundleInfo> visit) const {
  return ScanRecords(reader, KeyIn(Table::kBundleVersions, ""), after, visit);
}

absl::StatusOr<std::optional<v1::BundleInfo>> BundleTable::GetInfo(
    const Reader& reader, uint32_t version) const {
  return GetRecord<v1::BundleInfo>(
      reader, version == 0
                  ? latest_key_
                  : KeyIn(Table::kBundleVersions, Descending(version)));
}

absl::StatusOr<Manifest> BundleTable::GetManifest(const Reader& reader,
                                                  uint32_t version) const {
  ASSIGN_OR_RETURN(std::optional<Manifest> manifest,
                   GetRecord<Manifest>(
                       reader, KeyIn(Table::kManifests, Descending(version))));
  if (!manifest.has_value()) {
    return absl::DataLossError("the bundle's manifest is missing");
  }
  return *std::move(manifest);
}

absl::StatusOr<OfferedKeys> BundleTable::GetOfferedKeys(
    const Reader& reader) const {
  ASSIGN_OR_RETURN(auto keys, GetRecord<OfferedKeys>(
                                  reader, KeyIn(Table::kOfferedKeys, "")));
  return std::move(keys).value_or(OfferedKeys());
}

absl::StatusOr<std::optional<v1::PushBundleResponse>> BundleTable::GetReceipt(
    const Reader& reader, absl::string_view push_id) const {
  return GetRecord<v1::PushBundleResponse>(
      reader, KeyIn(Table::kPushReceipts, push_id));
}

void BundleTable::AddVersion(const v1::BundleInfo& info,
                             const Manifest& manifest, Batch& batch) const {
  UpdateInfo(info, /*is_latest=*/true, batch);
  PutManifest(info.version(), manifest, batch);
  CountBundleVersions(name_space_, 1, batch);
}

void BundleTable::PutManifest(uint32_t version, const Manifest& manifest,
                              Batch& batch) const {
  batch.Put(Space::kRecords, KeyIn(Table::kManifests, Descending(version)),
            manifest.SerializeAsString());
}

void BundleTable::PutOfferedKeys(const OfferedKeys& keys, Batch& batch) const {
  batch.Put(Space::kRecords, KeyIn(Table::kOfferedKeys, ""),
            keys.SerializeAsString());
}

void BundleTable::UpdateInfo(const v1::BundleInfo& info, bool is_latest,
                             Batch& batch) const {
  if (is_latest)
    batch.Put(Space::kRecords, latest_key_, info.SerializeAsString());
  batch.Put(Space::kRecords,
            KeyIn(Table::kBundleVersions, Descending(info.version())),
            info.SerializeAsString());
}

void BundleTable::DeleteContent(uint32_t version, Batch& batch) const {
  batch.Delete(Space::kRecords, KeyIn(Table::kManifests, Descending(version)));
  CountBundleVersions(name_space_, -1, batch);
}

void BundleTable::AddReceipt(absl::string_view push_id,
                             const v1::PushBundleResponse& reply,
                             Batch& batch) const {
  batch.Put(Space::kRecords, KeyIn(Table::kPushReceipts, push_id),
            reply.SerializeAsString());
}

std::string BundleTable::KeyIn(Table table, absl::string_view suffix) const {
  return absl::StrCat(TablePrefix(table, name_space_), name_, kSeparator,
                      suffix);
}

}  // namespace tunebank
