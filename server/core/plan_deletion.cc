// The plans of deletions.

#include <set>

#include "absl/strings/str_cat.h"
#include "proto/describe.h"
#include "proto/entry_filter.h"
#include "server/core/act_plans.h"
#include "server/core/bundle_reader.h"
#include "server/core/offers.h"
#include "storage/link_table.h"
#include "storage/trace_table.h"
#include "storage/upload.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// Chunks go only with the traces that have an upload of their own.
absl::Status DeleteTraces(const Caller& caller,
                          const std::set<std::string>& ids,
                          const Reader& reader, Batch& batch) {
  const TraceTable table(caller.name_space);
  for (const std::string& id : ids) {
    ASSIGN_OR_RETURN(const TraceRecord trace, table.Get(reader, id));
    table.Delete(trace, batch);
    if (trace.info().bundle().empty()) ReleaseUpload(trace.upload(), batch);
  }
  return LinkTable(caller.name_space).Forget(reader, ids, batch);
}

absl::Status CheckNotLive(const ActContext& context,
                          const std::set<std::string>& ids) {
  for (const std::string& id : ids) {
    if (context.live_traces.Contains(id))
      return absl::FailedPreconditionError(
          absl::StrCat("the trace ", id, " is still being written"));
  }
  return absl::OkStatus();
}

absl::StatusOr<ActPlan> PlanDeletingEntries(const ActContext& context,
                                            const v1::EntryFilter& stated) {
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  if (filter.StatesNothing())
    return BadInput("say what to delete: entries, a bundle or a trace");
  ActPlan plan;
  RETURN_IF_ERROR(FindNamedKeys(
      context, stated, [](const KeyParts&, const EntryRecord&) { return true; },
      "entry", "entries", plan));
  EditEntries(
      filter,
      [](const KeyParts& /*key*/, EntryRecord& entry) {
        ClearResults(entry);
        return true;
      },
      plan);
  plan.finish = [filter, context](const Reader& reader, Batch& batch) {
    std::set<std::string> ids;
    RETURN_IF_ERROR(TraceTable(context.caller.name_space)
                        .Scan(reader, TraceTable::Owner::Anyone(), "",
                              [&](absl::string_view /*position*/,
                                  const v1::TraceInfo& trace) {
                                const KeyParts key = KeyParts::Of(trace.key());
                                if (trace.has_key() && filter.MayMatch(key) &&
                                    filter.Matches(key, trace.environment()))
                                  ids.insert(trace.id());
                                return true;
                              }));
    RETURN_IF_ERROR(CheckNotLive(context, ids));
    return DeleteTraces(context.caller, ids, reader, batch);
  };
  return plan;
}

absl::StatusOr<ActPlan> PlanDeletingBundle(const ActContext& context,
                                           v1::Deletion& deletion) {
  v1::BundleRef& ref = *deletion.mutable_bundle();
  RETURN_IF_ERROR(ResolveTag(context.engine, context.caller, ref));
  ActPlan plan;
  const BundleTable table(context.caller.name_space, ref.name());
  std::set<std::string> traces;
  bool is_past_current = false;
  const auto remove = [&](v1::BundleInfo& version) -> absl::StatusOr<bool> {
    const bool is_in_use =
        !version.tags().empty() || (!is_past_current && IsStanding(version));
    is_past_current |= IsStanding(version);
    if (version.deleted_by() != 0 ||
        (ref.version() != 0 && version.version() != ref.version()) ||
        (is_in_use && deletion.spare_versions_in_use()))
      return false;
    ASSIGN_OR_RETURN(const Manifest manifest,
                     table.GetManifest(context.engine, version.version()));
    traces.insert(manifest.trace_ids().begin(), manifest.trace_ids().end());
    ReleaseUpload(manifest.upload(), plan.records);
    table.DeleteContent(version.version(), plan.records);
    version.set_deleted_by(context.act);
    return true;
  };
  ASSIGN_OR_RETURN(const size_t count,
                   EditVersions(context, ref.name(), remove, plan));
  RETURN_IF_ERROR(CheckCount(context, count, "version", "versions"));
  plan.finish = [traces, context](const Reader& reader, Batch& batch) {
    return DeleteTraces(context.caller, traces, reader, batch);
  };
  return plan;
}

absl::StatusOr<ActPlan> PlanDeletingTrace(const ActContext& context,
                                          const std::string& id) {
  ASSIGN_OR_RETURN(
      const TraceRecord trace,
      TraceTable(context.caller.name_space).Get(context.engine, id));
  if (!trace.info().bundle().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("that trace is part of the ", DescribeOwner(trace.info()),
                     ", which goes only as a whole"));
  }
  RETURN_IF_ERROR(CheckNotLive(context, {id}));
  ActPlan plan;
  plan.finish = [id, context](const Reader& reader, Batch& batch) {
    return DeleteTraces(context.caller, {id}, reader, batch);
  };
  return plan;
}

}  // namespace

absl::StatusOr<ActPlan> PlanDeletion(const ActContext& context,
                                     v1::Deletion& deletion) {
  if (deletion.has_bundle()) return PlanDeletingBundle(context, deletion);
  if (deletion.has_trace_id())
    return PlanDeletingTrace(context, deletion.trace_id());
  return PlanDeletingEntries(context, deletion.entries());
}

}  // namespace tunebank
