// The plans of revocations and rollbacks, and of undoing them.

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "proto/describe.h"
#include "server/core/act_plans.h"
#include "server/core/bundle_reader.h"
#include "server/core/entry_filter.h"
#include "server/core/revocation.h"
#include "storage/act_table.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// The rows of some versions of a bundle.
absl::StatusOr<std::vector<ResultSet>> ReadVersions(const ActContext& context,
                                                    const std::string& name,
                                                    uint32_t first,
                                                    uint32_t last) {
  std::vector<ResultSet> versions;
  v1::BundleRef ref;
  ref.set_name(name);
  ref.set_include_revoked(true);
  for (uint32_t version = first; version <= last; ++version) {
    ref.set_version(version);
    const absl::StatusOr<BundleReader> bundle =
        BundleReader::Open(context.engine, context.caller, ref);
    if (absl::IsNotFound(bundle.status())) continue;
    RETURN_IF_ERROR(bundle.status());
    ASSIGN_OR_RETURN(versions.emplace_back(), bundle->ReadAllResults());
  }
  return versions;
}

std::vector<ResultRow> RowsOfEntry(const std::vector<ResultSet>& versions,
                                   const std::string& key,
                                   const EntryRecord& entry) {
  std::vector<ResultRow> found;
  const std::string environment = EnvironmentId(entry.environment());
  for (const ResultSet& version : versions) {
    const ResultRows rows = version.rows();
    for (const auto* row = std::partition_point(
             rows.begin(), rows.end(),
             [&](const ResultRow& each) { return each.key < key; });
         row != rows.end() && row->key == key; ++row) {
      if (row->environment->id() == environment) found.push_back(*row);
    }
  }
  return found;
}

// What fits `revocation`, whose bundle's versions are `first` to `last`.
absl::StatusOr<ActPlan> PlanWithdrawal(const ActContext& context,
                                       const v1::Revocation& revocation,
                                       uint32_t first, uint32_t last,
                                       BanScope scope) {
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(revocation.filter()));
  const std::string& name = revocation.bundle().name();
  const auto is_target = [=](const v1::Submission& each) {
    const v1::Origin& origin = each.origin();
    return (revocation.config().empty() ||
            each.measurement().config() == revocation.config()) &&
           (name.empty() ||
            (origin.bundle() == name && origin.bundle_version() >= first &&
             origin.bundle_version() <= last)) &&
           (revocation.writer().empty() ||
            origin.writer() == revocation.writer()) &&
           origin.unix_seconds() >= revocation.since_unix_seconds();
  };
  const bool takes_whole_rows = !name.empty() && revocation.config().empty() &&
                                revocation.writer().empty() &&
                                revocation.since_unix_seconds() == 0;
  const auto versions = std::make_shared<std::vector<ResultSet>>();
  if (takes_whole_rows) {
    ASSIGN_OR_RETURN(*versions, ReadVersions(context, name, first, last));
  }

  ActPlan plan;
  if (takes_whole_rows && versions->size() == last - first + 1) {
    for (const ResultSet& version : *versions) {
      for (const ResultRow& row : version.rows()) {
        if (filter.MayMatch(KeyParts::Decode(row.key)))
          plan.keys.emplace_back(row.key);
      }
    }
    std::sort(plan.keys.begin(), plan.keys.end());
    plan.keys.erase(std::unique(plan.keys.begin(), plan.keys.end()),
                    plan.keys.end());
  } else {
    ASSIGN_OR_RETURN(const size_t count,
                     FindKeys(
                         context, filter,
                         [&](const KeyParts&, const EntryRecord& entry) {
                           return std::any_of(entry.history().begin(),
                                              entry.history().end(),
                                              is_target) ||
                                  std::any_of(entry.pins().begin(),
                                              entry.pins().end(), is_target);
                         },
                         plan));
    if (count == 0 && !takes_whole_rows)
      return absl::NotFoundError("no stored measurement fits");
  }
  EditEntries(
      filter,
      [=](uint64_t act, const KeyParts& key, EntryRecord& entry) {
        return RevokeSubmissions(act, scope, is_target,
                                 RowsOfEntry(*versions, key.Encoded(), entry),
                                 entry);
      },
      plan);
  if (takes_whole_rows && DescribeFilter(revocation.filter()).empty()) {
    EditVersions(
        context, name, first, last,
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
  if (DescribeFilter(stated).empty())
    return BadInput(
        "say what to revoke: a key, a config, a bundle version or a writer");
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  ActPlan plan;
  ASSIGN_OR_RETURN(const size_t count,
                   FindKeys(
                       context, filter,
                       [](const KeyParts&, const EntryRecord& entry) {
                         return WinnerOf(entry) != nullptr;
                       },
                       plan));
  RETURN_IF_ERROR(CheckCount(context, count, "winner", "winners"));
  EditEntries(
      filter,
      [](uint64_t act, const KeyParts& /*key*/, EntryRecord& entry) {
        if (WinnerOf(entry) == nullptr) return false;
        const std::string config = WinnerOf(entry)->measurement().config();
        return RevokeSubmissions(
            act, BanScope::kConfigs,
            [&](const v1::Submission& each) {
              return each.measurement().config() == config;
            },
            {}, entry);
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
  return PlanWithdrawal(context, revocation, version, version,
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
  return PlanWithdrawal(context, revocation, target->version() + 1,
                        current.version(), BanScope::kResults);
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
