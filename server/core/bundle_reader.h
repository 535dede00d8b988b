#ifndef TUNEBANK_SERVER_CORE_BUNDLE_READER_H_
#define TUNEBANK_SERVER_CORE_BUNDLE_READER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/bundle_version.h"
#include "proto/result_set.h"
#include "server/core/caller.h"
#include "storage/engine/engine.h"
#include "storage/records.pb.h"
#include "storage/revocations.h"

namespace tunebank {

// The version that `ref` names, even if it no longer stands. NotFound, saying
// what there is, if none.
absl::StatusOr<v1::BundleInfo> ResolveBundle(const Reader& reader,
                                             const Caller& caller,
                                             const v1::BundleRef& ref);

// Puts the version that a tag names in the tag's place. Errors as above.
absl::Status ResolveTag(const Reader& reader, const Caller& caller,
                        v1::BundleRef& ref);

// Newest first.
absl::StatusOr<std::vector<v1::BundleInfo>> VersionsOf(const Reader& reader,
                                                       const Caller& caller,
                                                       const std::string& name);

// The first of those that stands, or null.
const v1::BundleInfo* CurrentOf(const std::vector<v1::BundleInfo>& versions);

// The names of a namespace's bundles, deleted ones too.
absl::StatusOr<std::vector<std::string>> BundleNames(const Reader& reader,
                                                     const Caller& caller);

// The push that brought a file.
inline const v1::Origin& OriginOf(const Manifest::File& file,
                                  const Manifest& manifest) {
  return file.has_origin() ? file.origin() : manifest.origin();
}

// NotFound, saying who withdrew it and why, unless it stands.
absl::Status CheckNotWithdrawn(const Reader& reader, const Caller& caller,
                               const v1::BundleInfo& bundle);

// One version's content at one moment, without the rows that revocations
// withhold. Errors are the engine's, unless stated.
class BundleReader {
 public:
  // NotFound if there is no such version, or it no longer stands; but `ref` may
  // ask for what is revoked too. `engine` must outlive the result.
  static absl::StatusOr<BundleReader> Open(const Engine& engine,
                                           const Caller& caller,
                                           const v1::BundleRef& ref);

  // Withholds nothing, and opens a withdrawn version too.
  static absl::StatusOr<BundleReader> OpenAsPushed(
      const Engine& engine, const Caller& caller,
      const v1::BundleInfo& version);

  const Reader& snapshot() const { return *snapshot_; }
  const v1::BundleInfo& info() const { return info_; }
  const Manifest& manifest() const { return manifest_; }

  // With the count of its withheld rows.
  absl::StatusOr<v1::BundlePart::File> HeaderOf(
      const Manifest::File& file) const;

  // Returns how many rows it withheld.
  enum class Withheld { kLeftOut, kMarkedFailed };
  absl::StatusOr<uint64_t> ReadResults(const Manifest::File& file,
                                       uint32_t chunk,
                                       v1::ResultGroups& results,
                                       Withheld how = Withheld::kLeftOut) const;

  // Sorted.
  absl::StatusOr<ResultSet> ReadAllResults(
      Withheld how = Withheld::kLeftOut) const;

 private:
  BundleReader() = default;

  absl::StatusOr<uint64_t> Withhold(const v1::Origin& origin,
                                    v1::ResultGroup& group, Withheld how) const;

  std::unique_ptr<Reader> snapshot_;
  std::string name_space_;
  v1::BundleInfo info_;
  Manifest manifest_;
  Revocations revocations_;
  bool withholds_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_BUNDLE_READER_H_
