#ifndef TUNEBANK_STORAGE_BUNDLE_TABLE_H_
#define TUNEBANK_STORAGE_BUNDLE_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "storage/records.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// The records of one bundle, in all its versions. Immutable. What is absent
// reads as nullopt; errors are the engine's.
class BundleTable {
 public:
  BundleTable(absl::string_view name_space, absl::string_view name);

  // The latest version of each bundle, by name.
  static absl::Status ScanLatest(const Reader& reader,
                                 absl::string_view name_space,
                                 absl::string_view after,
                                 RecordVisitor<v1::BundleInfo> visit);

  // Newest first.
  absl::Status ScanVersions(const Reader& reader, absl::string_view after,
                            RecordVisitor<v1::BundleInfo> visit) const;

  // Version 0 is the latest.
  absl::StatusOr<std::optional<v1::BundleInfo>> GetInfo(const Reader& reader,
                                                        uint32_t version) const;

  // For a version that exists; DataLoss otherwise.
  absl::StatusOr<Manifest> GetManifest(const Reader& reader,
                                       uint32_t version) const;

  // Empty if the bundle offers nothing.
  absl::StatusOr<OfferedKeys> GetOfferedKeys(const Reader& reader) const;

  // The reply that the push with this id got.
  absl::StatusOr<std::optional<v1::PushBundleResponse>> GetReceipt(
      const Reader& reader, absl::string_view push_id) const;

  // A transaction that calls these must guard what ActTable's does.
  void AddVersion(const v1::BundleInfo& info, const Manifest& manifest,
                  Batch& batch) const;
  // Rewrites what is known of a version, such as that it is withdrawn.
  void UpdateInfo(const v1::BundleInfo& info, bool is_latest,
                  Batch& batch) const;
  void PutManifest(uint32_t version, const Manifest& manifest,
                   Batch& batch) const;
  void PutOfferedKeys(const OfferedKeys& keys, Batch& batch) const;
  // Deletes all of a version but its info, which keeps its number taken.
  void DeleteContent(uint32_t version, Batch& batch) const;
  void AddReceipt(absl::string_view push_id,
                  const v1::PushBundleResponse& reply, Batch& batch) const;

 private:
  std::string KeyIn(Table table, absl::string_view suffix) const;

  std::string name_space_;
  std::string name_;
  std::string latest_key_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_BUNDLE_TABLE_H_
