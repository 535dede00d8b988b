// The plans of revocations and rollbacks, and of undoing them.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "proto/describe.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "server/core/act_plans.h"
#include "server/core/bundle_reader.h"
#include "server/core/entry_filter.h"
#include "server/core/revocation.h"
#include "storage/act_table.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// Some rows of some bundle versions, each result once, by their entry.
class RowsByEntry {
 public:
  using Test = absl::FunctionRef<bool(const ResultRow&)>;

  absl::Status AddVersion(const ActContext& context,
                          const v1::BundleInfo& version, Test is_wanted) {
    v1::BundleRef ref;
    ref.set_name(version.name());
    ref.set_version(version.version());
    ref.set_include_revoked(true);
    ASSIGN_OR_RETURN(const BundleReader bundle,
                     BundleReader::Open(context.engine, context.caller, ref));
    ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
    for (const ResultRow& row : results.rows()) {
      if (!is_wanted(row)) continue;
      std::vector<v1::Submission>& known =
          rows_[{std::string(row.key), row.environment->id()}];
      if (!known.empty() && known.back().measurement().SerializeAsString() ==
                                row.measurement->SerializeAsString())
        continue;
      v1::Submission& added = known.emplace_back();
      *added.mutable_measurement() = *row.measurement;
      *added.mutable_origin() = OriginOf(version);
      added.set_file(*row.file);
    }
    return absl::OkStatus();
  }

  absl::Span<const v1::Submission> Of(const KeyParts& key,
                                      const EntryRecord& entry) const {
    if (rows_.empty()) return {};
    const auto found =
        rows_.find({key.Encoded(), EnvironmentId(entry.environment())});
    return found == rows_.end() ? absl::Span<const v1::Submission>()
                                : found->second;
  }

  void AddKeysTo(std::vector<std::string>& keys) const {
    for (const auto& each : rows_) keys.push_back(each.first.first);
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }

  static v1::Origin OriginOf(const v1::BundleInfo& version) {
    v1::Origin origin;
    origin.set_bundle(version.name());
    origin.set_bundle_version(version.version());
    origin.set_writer(version.writer());
    origin.set_unix_seconds(version.unix_seconds());
    return origin;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::vector<v1::Submission>>
      rows_;
};

// What a revocation or a rollback is about. Its bundle's versions are `first`
// to `last`.
struct Targets {
  bool HasOrigin(const v1::Origin& origin) const {
    const std::string& name = revocation.bundle().name();
    return (name.empty() ||
            (origin.bundle() == name && origin.bundle_version() >= first &&
             origin.bundle_version() <= last)) &&
           (revocation.writer().empty() ||
            IsWrittenBy(origin.writer(), revocation.writer())) &&
           origin.unix_seconds() >= revocation.since_unix_seconds();
  }
  bool HasConfig(const v1::Measurement& measurement) const {
    return revocation.config().empty() ||
           ConfigHash(measurement.config()) == ConfigHash(revocation.config());
  }
  bool operator()(const v1::Submission& each) const {
    return HasOrigin(each.origin()) && HasConfig(each.measurement());
  }
  bool AreWholeRows() const {
    return revocation.has_bundle() && revocation.config().empty() &&
           revocation.writer().empty() && revocation.since_unix_seconds() == 0;
  }

  v1::Revocation revocation;
  uint32_t first = 0;
  uint32_t last = 0;
};

// The versions of the bundle `name`, or of every bundle, that have content.
// Each bundle's newest comes first.
absl::StatusOr<std::vector<v1::BundleInfo>> StoredVersions(
    const ActContext& context, const std::string& name) {
  std::vector<std::string> names;
  if (!name.empty()) {
    names.push_back(name);
  } else {
    RETURN_IF_ERROR(BundleTable::ScanLatest(
        context.engine, context.caller.name_space, "",
        [&](absl::string_view /*position*/, v1::BundleInfo& latest) {
          names.push_back(latest.name());
          return true;
        }));
  }
  std::vector<v1::BundleInfo> all;
  for (const std::string& each : names) {
    ASSIGN_OR_RETURN(const std::vector<v1::BundleInfo> versions,
                     VersionsOf(context.engine, context.caller, each));
    std::copy_if(versions.begin(), versions.end(), std::back_inserter(all),
                 [](const v1::BundleInfo& version) {
                   return version.deleted_by() == 0;
                 });
  }
  return all;
}

// Finds the keys whose histories have targets. Returns those, sorted, whose
// histories may have lost some.
absl::StatusOr<std::vector<std::string>> SearchHistories(
    const ActContext& context, const EntryFilter& filter,
    const Targets& targets, ActPlan& plan) {
  std::vector<std::string> trimmed;
  RETURN_IF_ERROR(
      FindKeys(
          context, filter,
          [&](const KeyParts& key, const EntryRecord& entry) {
            if (entry.history_size() >= limits::kHistory)
              trimmed.push_back(key.Encoded());
            return std::any_of(entry.history().begin(), entry.history().end(),
                               std::cref(targets)) ||
                   std::any_of(entry.pins().begin(), entry.pins().end(),
                               std::cref(targets));
          },
          plan)
          .status());
  return trimmed;
}

// The rows of the nearest standing version on each side of the targets.
absl::StatusOr<RowsByEntry> ReadSparedRows(
    const ActContext& context, const Targets& targets,
    const std::vector<v1::BundleInfo>& versions, RowsByEntry::Test is_wanted) {
  const v1::BundleInfo* later = nullptr;
  const v1::BundleInfo* earlier = nullptr;
  for (const v1::BundleInfo& version : versions) {
    if (!IsStanding(version)) continue;
    if (version.version() > targets.last) later = &version;
    if (version.version() < targets.first && earlier == nullptr)
      earlier = &version;
  }
  RowsByEntry rows;
  for (const v1::BundleInfo* version : {earlier, later}) {
    if (version != nullptr)
      RETURN_IF_ERROR(rows.AddVersion(context, *version, is_wanted));
  }
  return rows;
}

absl::StatusOr<ActPlan> PlanWithdrawal(const ActContext& context,
                                       const Targets& targets, BanScope scope) {
  const v1::Revocation& revocation = targets.revocation;
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(revocation.filter()));
  ASSIGN_OR_RETURN(std::vector<v1::BundleInfo> versions,
                   StoredVersions(context, revocation.bundle().name()));
  const auto is_a_source = [&](const v1::BundleInfo& version) {
    return targets.HasOrigin(RowsByEntry::OriginOf(version));
  };

  // Whole versions name their keys themselves, unless one has been deleted.
  ActPlan plan;
  std::vector<std::string> trimmed;
  if (!targets.AreWholeRows() ||
      std::count_if(versions.begin(), versions.end(), is_a_source) <=
          targets.last - targets.first) {
    ASSIGN_OR_RETURN(trimmed, SearchHistories(context, filter, targets, plan));
  }
  const auto is_wanted = [&](const ResultRow& row) {
    return targets.AreWholeRows()
               ? filter.MayMatch(KeyParts::Decode(row.key))
               : std::binary_search(trimmed.begin(), trimmed.end(), row.key) &&
                     targets.HasConfig(*row.measurement);
  };
  const auto rows = std::make_shared<RowsByEntry>();
  for (const v1::BundleInfo& version : versions) {
    if (is_a_source(version) && (targets.AreWholeRows() || !trimmed.empty()))
      RETURN_IF_ERROR(rows->AddVersion(context, version, is_wanted));
  }
  rows->AddKeysTo(plan.keys);
  const auto spared = std::make_shared<RowsByEntry>();
  if (targets.AreWholeRows()) {
    ASSIGN_OR_RETURN(*spared,
                     ReadSparedRows(context, targets, versions, is_wanted));
  } else if (plan.keys.empty()) {
    return absl::NotFoundError("no stored measurement fits");
  }
  EditEntries(
      filter,
      [=](uint64_t act, const KeyParts& key, EntryRecord& entry) {
        return Withdraw(
            act, {scope, targets, rows->Of(key, entry), spared->Of(key, entry)},
            entry);
      },
      plan);
  if (targets.AreWholeRows() && filter.StatesNothing() &&
      !revocation.filter().exact()) {
    EditVersions(
        context, revocation.bundle().name(), targets.first, targets.last,
        [](uint64_t act, v1::BundleInfo& version, const Reader&, Batch&) {
          version.add_revoked_by(act);
          return absl::OkStatus();
        },
        plan);
  }
  return plan;
}

absl::StatusOr<ActPlan> PlanRevokingWinners(const ActContext& context,
                                            const v1::EntryFilter& stated) {
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  if (filter.StatesNothing())
    return BadInput(
        "say what to revoke: a key, a config, a bundle version or a writer");
  ActPlan plan;
  RETURN_IF_ERROR(FindNamedKeys(
      context, stated,
      [](const KeyParts&, const EntryRecord& entry) {
        return WinnerOf(entry) != nullptr;
      },
      "winner", "winners", plan));
  EditEntries(
      filter,
      [](uint64_t act, const KeyParts& /*key*/, EntryRecord& entry) {
        if (WinnerOf(entry) == nullptr) return false;
        Targets targets;
        targets.revocation.set_config(WinnerOf(entry)->measurement().config());
        return Withdraw(act, {.is_target = targets}, entry);
      },
      plan);
  return plan;
}

}  // namespace

absl::StatusOr<ActPlan> PlanRevocation(const ActContext& context,
                                       v1::Revocation& revocation) {
  if (revocation.has_bundle()) {
    ASSIGN_OR_RETURN(
        const v1::BundleInfo bundle,
        ResolveBundle(context.engine, context.caller, revocation.bundle()));
    revocation.mutable_bundle()->set_version(bundle.version());
  } else if (revocation.config().empty() && revocation.writer().empty()) {
    if (revocation.since_unix_seconds() != 0)
      return BadInput("a time needs a writer, a bundle or a config");
    return PlanRevokingWinners(context, revocation.filter());
  }
  const uint32_t version = revocation.bundle().version();
  return PlanWithdrawal(context, {revocation, version, version},
                        BanScope::kConfigs);
}

absl::StatusOr<ActPlan> PlanRollback(const ActContext& context,
                                     v1::Rollback& rollback) {
  v1::Revocation revocation;
  revocation.mutable_bundle()->set_name(rollback.bundle());
  ASSIGN_OR_RETURN(
      const v1::BundleInfo current,
      ResolveBundle(context.engine, context.caller, revocation.bundle()));
  ASSIGN_OR_RETURN(
      const std::vector<v1::BundleInfo> versions,
      VersionsOf(context.engine, context.caller, rollback.bundle()));
  const auto target = std::find_if(
      versions.begin(), versions.end(), [&](const v1::BundleInfo& each) {
        return IsStanding(each) && each.version() < current.version() &&
               (rollback.to_version() == 0 ||
                each.version() == rollback.to_version());
      });
  if (target == versions.end()) {
    return absl::FailedPreconditionError(absl::StrCat(
        rollback.bundle(), " is at version ", current.version(),
        ", and has no earlier version",
        rollback.to_version() == 0 ? ""
                                   : absl::StrCat(" ", rollback.to_version()),
        " that stands"));
  }
  rollback.set_to_version(target->version());
  rollback.set_from_version(current.version());
  return PlanWithdrawal(context,
                        {revocation, target->version() + 1, current.version()},
                        BanScope::kResults);
}

absl::StatusOr<ActPlan> PlanUndo(const ActContext& context, uint64_t id) {
  ASSIGN_OR_RETURN(const v1::Act act,
                   ActTable(context.caller.name_space).Get(context.engine, id));
  if (act.has_deletion() || act.has_undo()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "act ", id, " cannot be undone: it was to ", DescribeAct(act)));
  }
  ActPlan plan;
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(act.revocation().filter()));
  if (act.has_pin()) {
    plan.keys = {KeyParts::Of(act.pin().key()).Encoded()};
  } else {
    const auto is_revoked = [](const v1::Submission& each) {
      return !each.revoked_by().empty();
    };
    RETURN_IF_ERROR(FindKeys(
                        context, filter,
                        [&](const KeyParts&, const EntryRecord& entry) {
                          return !entry.bans().empty() ||
                                 std::any_of(entry.history().begin(),
                                             entry.history().end(), is_revoked);
                        },
                        plan)
                        .status());
  }
  EditEntries(
      filter,
      [id](uint64_t /*act*/, const KeyParts& /*key*/, EntryRecord& entry) {
        return UndoAct(id, entry);
      },
      plan);
  const std::string& bundle = act.has_rollback()
                                  ? act.rollback().bundle()
                                  : act.revocation().bundle().name();
  if (!bundle.empty()) {
    EditVersions(
        context, bundle, 1, UINT32_MAX,
        [id](uint64_t /*act*/, v1::BundleInfo& version, const Reader&, Batch&) {
          auto& acts = *version.mutable_revoked_by();
          acts.erase(std::remove(acts.begin(), acts.end(), id), acts.end());
          return absl::OkStatus();
        },
        plan);
  }
  return plan;
}

}  // namespace tunebank
