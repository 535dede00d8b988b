#include "server/core/act_plans.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/core/bundle_reader.h"
#include "util/errors.h"

namespace tunebank {

absl::StatusOr<ActPlan> PlanAct(const ActContext& context, v1::Act& act) {
  if (act.has_pin()) return PlanPin(context, act);
  if (act.has_revocation())
    return PlanRevocation(context, *act.mutable_revocation());
  if (act.has_rollback()) return PlanRollback(context, *act.mutable_rollback());
  if (act.has_undo()) return PlanUndo(context, act.undo());
  if (act.has_deletion()) return PlanDeletion(context, act.deletion());
  return BadInput("the act says nothing to do");
}

absl::StatusOr<size_t> FindKeys(const ActContext& context,
                                const EntryFilter& filter,
                                const EntryTest& test, ActPlan& plan) {
  size_t count = 0;
  RETURN_IF_ERROR(filter.ForEachEntry(
      context.entries, context.caller.name_space,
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
  plan.edit = [filter, edit = std::move(edit)](
                  uint64_t act, const KeyParts& key, KeyRecord& record) {
    int changed = 0;
    for (EntryRecord& entry : *record.mutable_entries()) {
      if (filter.Matches(key, entry.environment()) && edit(act, key, entry))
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

void EditVersions(const ActContext& context, const std::string& name,
                  uint32_t first, uint32_t last, const VersionEdit& edit,
                  ActPlan& plan) {
  const BundleTable& table =
      plan.bundle.emplace(context.caller.name_space, name);
  plan.finish = [=, &caller = context.caller](
                    uint64_t act, const Reader& reader, Batch& batch) {
    ASSIGN_OR_RETURN(std::vector<v1::BundleInfo> versions,
                     VersionsOf(reader, caller, name));
    for (v1::BundleInfo& version : versions) {
      if (version.version() < first || version.version() > last ||
          version.deleted_by() != 0)
        continue;
      RETURN_IF_ERROR(edit(act, version, reader, batch));
      table.UpdateInfo(version, /*is_latest=*/&version == versions.data(),
                       batch);
    }
    return absl::OkStatus();
  };
}

}  // namespace tunebank
