#include "server/core/bundle_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/bundle_index.h"
#include "proto/names.h"
#include "storage/act_table.h"
#include "storage/bundle_table.h"
#include "storage/entry_table.h"
#include "storage/upload.h"
#include "util/text.h"

namespace tunebank {
namespace {

absl::StatusOr<v1::BundleInfo> FindTagged(const Reader& reader,
                                          const Caller& caller,
                                          const v1::BundleRef& ref) {
  std::optional<v1::BundleInfo> tagged;
  RETURN_IF_ERROR(
      BundleTable(caller.name_space, ref.name())
          .ScanVersions(
              reader, "",
              [&](absl::string_view /*position*/, v1::BundleInfo& version) {
                const auto& tags = version.tags();
                if (std::count(tags.begin(), tags.end(), ref.tag()) != 0)
                  tagged = version;
                return !tagged.has_value();
              }));
  if (tagged.has_value()) return *std::move(tagged);
  return absl::NotFoundError(absl::StrCat(
      "no version of the bundle ", Quoted(ref.name()), " in the namespace ",
      Quoted(caller.name_space), " has the tag ", Quoted(ref.tag())));
}

}  // namespace

absl::StatusOr<v1::BundleInfo> ResolveBundle(const Reader& reader,
                                             const Caller& caller,
                                             const v1::BundleRef& ref) {
  RETURN_IF_ERROR(CheckName("bundle", ref.name()));
  if (!ref.tag().empty()) return FindTagged(reader, caller, ref);
  const BundleTable table(caller.name_space, ref.name());
  ASSIGN_OR_RETURN(std::optional<v1::BundleInfo> bundle,
                   table.GetInfo(reader, ref.version()));
  if (bundle.has_value() && ref.version() == 0 && !IsStanding(*bundle)) {
    RETURN_IF_ERROR(table.ScanVersions(
        reader, "",
        [&](absl::string_view /*position*/, v1::BundleInfo& version) {
          bundle = version;
          return !IsStanding(version);
        }));
    if (!IsStanding(*bundle)) {
      return absl::NotFoundError(absl::StrCat("every version of the bundle ",
                                              Quoted(ref.name()),
                                              " is withdrawn or deleted"));
    }
  }
  if (bundle.has_value()) return *std::move(bundle);
  ASSIGN_OR_RETURN(bundle, table.GetInfo(reader, 0));
  return absl::NotFoundError(absl::StrCat(
      "there is no bundle ", Quoted(FormatBundleRef(ref.name(), ref.version())),
      bundle.has_value()
          ? absl::StrCat("; its latest version is ", bundle->version())
          : absl::StrCat(" in the namespace ", Quoted(caller.name_space))));
}

absl::Status ResolveTag(const Reader& reader, const Caller& caller,
                        v1::BundleRef& ref) {
  if (ref.tag().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::BundleInfo tagged,
                   ResolveBundle(reader, caller, ref));
  ref.set_version(tagged.version());
  ref.clear_tag();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::BundleInfo>> VersionsOf(
    const Reader& reader, const Caller& caller, const std::string& name) {
  RETURN_IF_ERROR(CheckName("bundle", name));
  std::vector<v1::BundleInfo> versions;
  RETURN_IF_ERROR(BundleTable(caller.name_space, name)
                      .ScanVersions(reader, "",
                                    [&](absl::string_view /*position*/,
                                        v1::BundleInfo& version) {
                                      versions.push_back(version);
                                      return true;
                                    }));
  return versions;
}

const v1::BundleInfo* CurrentOf(const std::vector<v1::BundleInfo>& versions) {
  const auto found = std::find_if(versions.begin(), versions.end(), IsStanding);
  return found == versions.end() ? nullptr : &*found;
}

absl::StatusOr<std::vector<std::string>> BundleNames(const Reader& reader,
                                                     const Caller& caller) {
  std::vector<std::string> names;
  RETURN_IF_ERROR(BundleTable::ScanLatest(
      reader, caller.name_space, "",
      [&](absl::string_view /*position*/, v1::BundleInfo& latest) {
        names.push_back(latest.name());
        return true;
      }));
  return names;
}

absl::Status CheckNotWithdrawn(const Reader& reader, const Caller& caller,
                               const v1::BundleInfo& bundle) {
  if (IsStanding(bundle)) return absl::OkStatus();
  const bool deleted = bundle.deleted_by() != 0;
  ASSIGN_OR_RETURN(
      const v1::Act act,
      ActTable(caller.name_space)
          .Get(reader, deleted ? bundle.deleted_by() : bundle.revoked_by(0)));
  return absl::NotFoundError(absl::StrCat(
      FormatBundleRef(bundle.name(), bundle.version()),
      deleted ? " was deleted" : " was withdrawn", " by ", act.writer(),
      ", in act ", act.id(), act.reason().empty() ? "" : ": ", act.reason()));
}

absl::StatusOr<BundleReader> BundleReader::Open(const Engine& engine,
                                                const Caller& caller,
                                                const v1::BundleRef& ref) {
  BundleReader bundle;
  bundle.snapshot_ = engine.NewSnapshot();
  const Reader& reader = *bundle.snapshot_;
  bundle.name_space_ = caller.name_space;
  ASSIGN_OR_RETURN(bundle.info_, ResolveBundle(reader, caller, ref));
  if (!ref.include_revoked() || bundle.info_.deleted_by() != 0)
    RETURN_IF_ERROR(CheckNotWithdrawn(reader, caller, bundle.info_));
  ASSIGN_OR_RETURN(bundle.manifest_,
                   BundleTable(caller.name_space, ref.name())
                       .GetManifest(reader, bundle.info_.version()));
  ASSIGN_OR_RETURN(const ActState acts,
                   ActTable(caller.name_space).GetState(reader));
  bundle.withholds_ =
      !ref.include_revoked() && acts.standing_revocations() != 0;
  ASSIGN_OR_RETURN(bundle.revocations_,
                   Revocations::Read(reader, caller.name_space));
  return bundle;
}

absl::StatusOr<BundleReader> BundleReader::OpenAsPushed(
    const Engine& engine, const Caller& caller, const v1::BundleInfo& version) {
  v1::BundleRef ref;
  ref.set_name(version.name());
  ref.set_version(version.version());
  ref.set_include_revoked(true);
  return Open(engine, caller, ref);
}

absl::StatusOr<v1::BundlePart::File> BundleReader::HeaderOf(
    const Manifest::File& file) const {
  v1::BundlePart::File header = file.header();
  if (!withholds_) return header;
  v1::ResultGroups results;
  for (const uint32_t chunk : file.result_chunks()) {
    ASSIGN_OR_RETURN(const uint64_t withheld,
                     ReadResults(file, chunk, results));
    header.set_withheld_rows(header.withheld_rows() + withheld);
  }
  return header;
}

absl::StatusOr<uint64_t> BundleReader::ReadResults(const Manifest::File& file,
                                                   uint32_t chunk,
                                                   v1::ResultGroups& results,
                                                   Withheld how) const {
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadChunk(*snapshot_, manifest_.upload(), chunk));
  RETURN_IF_ERROR(ParseRecord(bytes, results));
  uint64_t total = 0;
  if (!withholds_) return total;
  for (v1::ResultGroup& group : *results.mutable_groups()) {
    ASSIGN_OR_RETURN(const uint64_t withheld,
                     Withhold(OriginOf(file, manifest_), group, how));
    total += withheld;
  }
  return total;
}

absl::StatusOr<ResultSet> BundleReader::ReadAllResults(Withheld how) const {
  ResultSet results;
  for (const Manifest::File& file : manifest_.files()) {
    for (const uint32_t chunk : file.result_chunks()) {
      v1::ResultGroups groups;
      RETURN_IF_ERROR(ReadResults(file, chunk, groups, how).status());
      RETURN_IF_ERROR(results.Add(std::move(groups), file.header().path()));
    }
  }
  results.Sort();
  return results;
}

absl::StatusOr<uint64_t> BundleReader::Withhold(const v1::Origin& origin,
                                                v1::ResultGroup& group,
                                                Withheld how) const {
  // A set makes the rows canonical, and keeps their order.
  v1::ResultGroups copy;
  *copy.add_groups() = group;
  ResultSet canonical;
  RETURN_IF_ERROR(canonical.Add(std::move(copy), ""));
  const ResultRows rows = canonical.rows();
  std::vector<std::string> keys;
  for (const ResultRow& row : rows) keys.emplace_back(row.key);

  int kept = 0;
  RETURN_IF_ERROR(EntryTable::ReadMany(
      *snapshot_, name_space_, keys, [&](size_t i, const KeyRecord& record) {
        // A past version's entry may be gone, and a rule still covers it.
        EntryRecord entry;
        *entry.mutable_environment() = rows[i].environment->proto();
        for (const EntryRecord& stored : record.entries()) {
          if (!stored.revocations().empty() &&
              EnvironmentId(stored.environment()) == rows[i].environment->id())
            *entry.mutable_revocations() = stored.revocations();
        }
        if (revocations_
                .Against(KeyParts::Decode(keys[i]), entry, *rows[i].measurement,
                         origin)
                .empty())
          group.mutable_rows()->SwapElements(kept++, static_cast<int>(i));
      }));
  const int withheld = group.rows_size() - kept;
  if (how == Withheld::kLeftOut)
    group.mutable_rows()->DeleteSubrange(kept, withheld);
  for (int i = kept; i < group.rows_size(); ++i) {
    v1::Measurement& marked = *group.mutable_rows(i)->mutable_measurement();
    marked.set_outcome(v1::OUTCOME_FAILED);
    marked.set_reason(kWithheldReason);
  }
  return withheld;
}

}  // namespace tunebank
