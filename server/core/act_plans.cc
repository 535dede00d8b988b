#include "server/core/act_plans.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/names.h"
#include "server/core/bundle_reader.h"
#include "util/errors.h"

namespace tunebank {

absl::StatusOr<ActPlan> PlanAct(const ActContext& context, v1::Act& act) {
  if (act.has_pin()) return PlanPin(context, act);
  if (act.has_revocation())
    return PlanRevocation(context, *act.mutable_revocation());
  if (act.has_rollback()) return PlanRollback(context, *act.mutable_rollback());
  if (act.has_undo()) return PlanUndo(context, act.undo());
  if (act.has_deletion()) return PlanDeletion(context, *act.mutable_deletion());
  if (act.has_tagging()) return PlanTagging(context, *act.mutable_tagging());
  return BadInput("the act says nothing to do");
}

absl::StatusOr<size_t> FindKeys(const ActContext& context,
                                const EntryFilter& filter,
                                const EntryTest& test, ActPlan& plan) {
  size_t count = 0;
  RETURN_IF_ERROR(context.entries.ForEach(
      context.caller.name_space, filter,
      [&](const KeyParts& key, const EntryRecord& entry) {
        if (!test(key, entry)) return;
        ++count;
        std::string encoded = key.Encoded();
        if (plan.keys.empty() || plan.keys.back() != encoded)
          plan.keys.push_back(std::move(encoded));
      }));
  return count;
}

absl::Status FindNamedKeys(const ActContext& context,
                           const v1::EntryFilter& stated, const EntryTest& test,
                           absl::string_view noun, absl::string_view plural,
                           ActPlan& plan) {
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  ASSIGN_OR_RETURN(const size_t count, FindKeys(context, filter, test, plan));
  const bool names_a_key = !stated.signature().empty();
  if (count == 0 && names_a_key)
    return absl::NotFoundError(absl::StrCat(
        "no ", noun,
        " states all of that; `why` names the entry that a lookup gets"));
  RETURN_IF_ERROR(CheckCount(context, count, noun, plural));
  if (context.allow_many || !names_a_key) return absl::OkStatus();
  const KeyParts key = KeyParts::Decode(plan.keys.front());
  if (ParseFields(key.signature) == ParseFields(stated.signature()))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("that fits only ", Describe(key),
                   ", which has more fields; state them, or pass --all"));
}

void EditEntries(const EntryFilter& filter, EntryEdit edit, ActPlan& plan) {
  plan.edit = [filter, edit = std::move(edit)](const KeyParts& key,
                                               KeyRecord& record) {
    int changed = 0;
    for (EntryRecord& entry : *record.mutable_entries()) {
      if (filter.Matches(key, entry.environment()) && edit(key, entry))
        ++changed;
    }
    return changed;
  };
}

absl::Status CheckCount(const ActContext& context, size_t count,
                        absl::string_view noun, absl::string_view plural) {
  if (count == 0)
    return absl::NotFoundError(absl::StrCat("no ", noun, " fits"));
  if (count == 1 || context.allow_many) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "that fits ", count, " ", plural, "; narrow it, or pass --all"));
}

absl::StatusOr<size_t> EditVersions(
    const ActContext& context, const std::string& name,
    absl::FunctionRef<absl::StatusOr<bool>(v1::BundleInfo&)> edit,
    ActPlan& plan) {
  ASSIGN_OR_RETURN(std::vector<v1::BundleInfo> versions,
                   VersionsOf(context.engine, context.caller, name));
  const v1::BundleInfo* before = CurrentOf(versions);
  const BundleTable table(context.caller.name_space, name);
  size_t count = 0;
  for (v1::BundleInfo& version : versions) {
    ASSIGN_OR_RETURN(const bool changed, edit(version));
    if (!changed) continue;
    ++count;
    table.UpdateInfo(version, /*is_latest=*/&version == versions.data(),
                     plan.records);
  }
  if (const v1::BundleInfo* now = CurrentOf(versions); now != before) {
    ASSIGN_OR_RETURN(
        plan.version_changes.emplace_back(),
        VersionChange::ForReturn(context.engine, context.caller, name, now));
  }
  return count;
}

absl::StatusOr<ActPlan> PlanTagging(const ActContext& context,
                                    v1::Tagging& tagging) {
  RETURN_IF_ERROR(CheckTag(tagging.tag()));
  v1::BundleRef& ref = *tagging.mutable_bundle();
  if (tagging.remove()) ref.set_tag(tagging.tag());
  ASSIGN_OR_RETURN(const v1::BundleInfo target,
                   ResolveBundle(context.engine, context.caller, ref));
  if (!tagging.remove())
    RETURN_IF_ERROR(CheckNotWithdrawn(context.engine, context.caller, target));
  ref.clear_tag();
  ref.set_version(target.version());
  ActPlan plan;
  const auto move_tag = [&](v1::BundleInfo& version) {
    auto& tags = *version.mutable_tags();
    const auto found = std::find(tags.begin(), tags.end(), tagging.tag());
    const bool wants = !tagging.remove() && version.version() == ref.version();
    if (wants == (found != tags.end())) return false;
    if (wants) {
      version.add_tags(tagging.tag());
    } else {
      tags.erase(found);
    }
    return true;
  };
  RETURN_IF_ERROR(EditVersions(context, ref.name(), move_tag, plan).status());
  return plan;
}

}  // namespace tunebank
