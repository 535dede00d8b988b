// The plans of revocations and rollbacks, and of undoing them.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/describe.h"
#include "proto/entry_filter.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "server/core/act_plans.h"
#include "server/core/bundle_reader.h"
#include "server/core/offers.h"
#include "storage/act_table.h"
#include "storage/winner.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// Returns whether there was one.
bool Erase(auto& items, auto test) {
  const auto end = std::remove_if(items.begin(), items.end(), test);
  const bool found = end != items.end();
  items.erase(end, items.end());
  return found;
}

bool IsFrom(const v1::Revocation& revocation, absl::string_view writer,
            int64_t unix_seconds) {
  return unix_seconds >= revocation.since_unix_seconds() &&
         (revocation.writer().empty() ||
          IsWrittenBy(writer, revocation.writer()));
}

absl::StatusOr<size_t> Withdraw(
    const ActContext& context, const std::string& bundle,
    absl::FunctionRef<bool(const v1::BundleInfo&)> test, ActPlan& plan) {
  const auto mark = [&](v1::BundleInfo& version) {
    if (version.deleted_by() != 0 || !test(version)) return false;
    version.add_revoked_by(context.act);
    return true;
  };
  return EditVersions(context, bundle, mark, plan);
}

absl::StatusOr<ActPlan> PlanRevokingWinners(const ActContext& context,
                                            const v1::EntryFilter& stated,
                                            const EntryFilter& filter) {
  ActPlan plan;
  RETURN_IF_ERROR(FindNamedKeys(
      context, stated,
      [](const KeyParts&, const EntryRecord& entry) {
        return WinnerOf(entry) != nullptr;
      },
      "winner", "winners", plan));
  EditEntries(
      filter,
      [act = context.act](const KeyParts& /*key*/, EntryRecord& entry) {
        const v1::Submission* winner = WinnerOf(entry);
        if (winner != nullptr)
          RevokeConfig(act, winner->measurement().config(), entry);
        return winner != nullptr;
      },
      plan);
  return plan;
}

absl::StatusOr<ActPlan> PlanRevokingRows(const ActContext& context,
                                         const v1::Revocation& revocation,
                                         const EntryFilter& filter,
                                         const v1::BundleInfo& version) {
  ASSIGN_OR_RETURN(
      const BundleReader bundle,
      BundleReader::OpenAsPushed(context.engine, context.caller, version));
  ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
  std::set<std::string> paths;
  for (const Manifest::File& file : bundle.manifest().files()) {
    const v1::Origin& origin = OriginOf(file, bundle.manifest());
    if (IsFrom(revocation, origin.writer(), origin.unix_seconds()))
      paths.insert(file.header().path());
  }
  struct Target {
    Environment environment;
    std::set<std::string> configs;
  };
  // By key, then by the environment's id.
  std::map<std::string, std::map<std::string, Target>> targets;
  for (const ResultRow& row : results.rows()) {
    const KeyParts key = KeyParts::Decode(row.key);
    const std::string& config = row.measurement->config();
    if (!paths.contains(*row.file) || !filter.MayMatch(key) ||
        !filter.Matches(key, row.environment->proto()) ||
        row.measurement->outcome() != v1::OUTCOME_OK ||
        (!revocation.config().empty() &&
         ConfigHash(config) != ConfigHash(revocation.config())))
      continue;
    Target& target = targets[std::string(row.key)][row.environment->id()];
    target.environment = *row.environment;
    target.configs.insert(config);
  }
  if (targets.empty()) return absl::NotFoundError("no stored measurement fits");
  ActPlan plan;
  for (const auto& each : targets) plan.keys.push_back(each.first);
  plan.edit = [act = context.act, targets = std::move(targets)](
                  const KeyParts& key, KeyRecord& record) {
    const auto& entries = targets.at(key.Encoded());
    for (const auto& [id, target] : entries) {
      for (const std::string& config : target.configs)
        RevokeConfig(act, config, FindOrAddEntry(record, target.environment));
    }
    return static_cast<int>(entries.size());
  };
  return plan;
}

// Whether a rule fits a row of any version, which a rollback could bring back.
absl::StatusOr<bool> FitsAStoredRow(const ActContext& context,
                                    const Revocations& rule) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   BundleNames(context.engine, context.caller));
  EntryRecord entry;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const std::vector<v1::BundleInfo> versions,
                     VersionsOf(context.engine, context.caller, name));
    for (const v1::BundleInfo& version : versions) {
      if (version.deleted_by() != 0) continue;
      ASSIGN_OR_RETURN(
          const BundleReader bundle,
          BundleReader::OpenAsPushed(context.engine, context.caller, version));
      ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
      for (const ResultRow& row : results.rows()) {
        *entry.mutable_environment() = row.environment->proto();
        if (!rule.Against(KeyParts::Decode(row.key), entry, *row.measurement,
                          bundle.manifest().origin())
                 .empty())
          return true;
      }
    }
  }
  return false;
}

// The rule acts on reads. The plan's keys are only for the act's report.
absl::StatusOr<ActPlan> PlanRule(const ActContext& context,
                                 const v1::Revocation& revocation,
                                 const EntryFilter& filter) {
  RevocationRules added;
  added.add_rules()->set_act(context.act);
  *added.mutable_rules(0)->mutable_revocation() = revocation;
  ASSIGN_OR_RETURN(const Revocations rule, Revocations::Create(added, 0));
  const auto is_hit = [rule, act = context.act](const KeyParts& key,
                                                const EntryRecord& entry) {
    const auto is_revoked = [&](const v1::Submission& each) {
      const auto acts =
          rule.Against(key, entry, each.measurement(), each.origin());
      return std::count(acts.begin(), acts.end(), act) != 0;
    };
    return std::any_of(entry.offers().begin(), entry.offers().end(),
                       is_revoked) ||
           std::any_of(entry.pins().begin(), entry.pins().end(), is_revoked) ||
           std::any_of(entry.history().begin(), entry.history().end(),
                       is_revoked);
  };
  ActPlan plan;
  ASSIGN_OR_RETURN(size_t count, FindKeys(context, filter, is_hit, plan));
  EditEntries(filter, is_hit, plan);
  if (revocation.config().empty() && filter.StatesNothing()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     BundleNames(context.engine, context.caller));
    const auto is_theirs = [&](const v1::BundleInfo& version) {
      return IsFrom(revocation, version.writer(), version.unix_seconds());
    };
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const size_t versions,
                       Withdraw(context, name, is_theirs, plan));
      count += versions;
    }
  }
  if (count == 0) {
    ASSIGN_OR_RETURN(const bool fits, FitsAStoredRow(context, rule));
    if (!fits) return absl::NotFoundError("no stored measurement fits");
  }
  ASSIGN_OR_RETURN(
      plan.rules, ActTable(context.caller.name_space).GetRules(context.engine));
  plan.rules->MergeFrom(added);
  if (std::cmp_greater(plan.rules->rules_size(), limits::kRevocationRules))
    return BadInput("a namespace may have ", limits::kRevocationRules,
                    " revocations of a config or a writer; undo some");
  return plan;
}

}  // namespace

absl::StatusOr<ActPlan> PlanRevocation(const ActContext& context,
                                       v1::Revocation& revocation) {
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(revocation.filter()));
  const bool is_rule =
      !revocation.config().empty() || !revocation.writer().empty();
  const bool has_time = revocation.since_unix_seconds() != 0;
  if (!revocation.has_bundle()) {
    if (is_rule) return PlanRule(context, revocation, filter);
    if (has_time)
      return BadInput("a time needs a writer, a bundle or a config");
    if (filter.StatesNothing())
      return BadInput(
          "say what to revoke: a key, a config, a bundle version or a writer");
    return PlanRevokingWinners(context, revocation.filter(), filter);
  }
  ASSIGN_OR_RETURN(
      const v1::BundleInfo version,
      ResolveBundle(context.engine, context.caller, revocation.bundle()));
  if (version.deleted_by() != 0)
    return CheckNotWithdrawn(context.engine, context.caller, version);
  revocation.mutable_bundle()->clear_tag();
  revocation.mutable_bundle()->set_version(version.version());
  if (is_rule || has_time || !filter.StatesNothing() ||
      revocation.filter().exact())
    return PlanRevokingRows(context, revocation, filter, version);
  RETURN_IF_ERROR(CheckNotWithdrawn(context.engine, context.caller, version));
  ActPlan plan;
  const auto is_it = [&](const v1::BundleInfo& each) {
    return each.version() == version.version();
  };
  RETURN_IF_ERROR(Withdraw(context, version.name(), is_it, plan).status());
  return plan;
}

absl::StatusOr<ActPlan> PlanRollback(const ActContext& context,
                                     v1::Rollback& rollback) {
  v1::BundleRef ref;
  ref.set_name(rollback.bundle());
  ASSIGN_OR_RETURN(const v1::BundleInfo current,
                   ResolveBundle(context.engine, context.caller, ref));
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
  ActPlan plan;
  const auto is_between = [&](const v1::BundleInfo& each) {
    return each.version() > target->version() &&
           each.version() <= current.version();
  };
  RETURN_IF_ERROR(
      Withdraw(context, rollback.bundle(), is_between, plan).status());
  return plan;
}

absl::StatusOr<ActPlan> PlanUndo(const ActContext& context, uint64_t id) {
  const ActTable table(context.caller.name_space);
  ASSIGN_OR_RETURN(const v1::Act act, table.Get(context.engine, id));
  if (act.has_deletion() || act.has_undo() || act.has_tagging()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "act ", id, " cannot be undone: it was to ", DescribeAct(act)));
  }
  ActPlan plan;
  const auto is_its = [id](const auto& each) { return each.act() == id; };
  const auto is_id = [id](uint64_t each) { return each == id; };
  const auto take_back = [=](const KeyParts& /*key*/, EntryRecord& entry) {
    bool changed = Erase(*entry.mutable_revocations(), is_its);
    changed |= Erase(*entry.mutable_pins(), [id](const v1::Submission& pin) {
      return pin.pinned_by() == id;
    });
    for (auto* submissions : {entry.mutable_offers(), entry.mutable_pins()}) {
      for (v1::Submission& each : *submissions)
        changed |= Erase(*each.mutable_revoked_by(), is_id);
    }
    return changed;
  };
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(act.revocation().filter()));
  EditEntries(filter, take_back, plan);
  if (act.has_pin()) {
    plan.keys = {KeyParts::Of(act.pin().key()).Encoded()};
    return plan;
  }
  const auto is_touched = [&](const KeyParts& key, const EntryRecord& entry) {
    if (entry.revoked_by() == 0) return false;
    EntryRecord copy = entry;
    return take_back(key, copy);
  };
  RETURN_IF_ERROR(FindKeys(context, filter, is_touched, plan).status());

  ASSIGN_OR_RETURN(RevocationRules rules, table.GetRules(context.engine));
  if (Erase(*rules.mutable_rules(), is_its)) plan.rules = std::move(rules);
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   BundleNames(context.engine, context.caller));
  const auto restore = [&](v1::BundleInfo& version) {
    return Erase(*version.mutable_revoked_by(), is_id);
  };
  for (const std::string& name : names) {
    if (name == act.rollback().bundle() ||
        name == act.revocation().bundle().name() ||
        !act.revocation().writer().empty())
      RETURN_IF_ERROR(EditVersions(context, name, restore, plan).status());
  }
  return plan;
}

}  // namespace tunebank
