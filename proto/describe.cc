#include "proto/describe.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/key.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {
namespace {

template <typename Trial>
std::string DescribeTrial(const Trial& trial) {
  if (trial.outcome() == v1::OUTCOME_OK) return FormatMicros(trial.time_us());
  return absl::StrCat(NameOf(trial.outcome()),
                      trial.reason().empty() ? "" : ": ", trial.reason());
}

std::string DescribeRevocation(const v1::Revocation& revocation) {
  std::string text = "revoke";
  if (!revocation.config().empty())
    absl::StrAppend(&text, " ", Quoted(revocation.config()));
  if (revocation.has_bundle())
    absl::StrAppend(&text, " ",
                    FormatBundleRef(revocation.bundle().name(),
                                    revocation.bundle().version()));
  if (!revocation.writer().empty())
    absl::StrAppend(&text, " what ", revocation.writer(), " wrote");
  if (text == "revoke") text += " the winners";
  if (revocation.since_unix_seconds() != 0)
    absl::StrAppend(&text, " since ",
                    FormatDate(revocation.since_unix_seconds()));
  const std::string filter = DescribeFilter(revocation.filter());
  return filter.empty() ? text : absl::StrCat(text, " for ", filter);
}

}  // namespace

std::string DescribeResult(const v1::Measurement& measurement) {
  if (measurement.distorted_by().empty()) return DescribeTrial(measurement);
  return absl::StrCat(DescribeTrial(measurement), " under ",
                      measurement.distorted_by());
}

std::string DescribeResult(const v1::Candidate& candidate) {
  return DescribeTrial(candidate);
}

std::string DescribeSource(const v1::Submission& submission) {
  const v1::Origin& origin = submission.origin();
  if (submission.pinned_by() != 0)
    return absl::StrCat("pinned by act ", submission.pinned_by());
  const std::string revoked =
      submission.revoked_by().empty()
          ? (submission.superseded() ? ", superseded" : "")
          : absl::StrCat(", revoked by act ", submission.revoked_by(0));
  if (origin.bundle().empty()) return "put" + revoked;
  return absl::StrCat(FormatBundleRef(origin.bundle(), origin.bundle_version()),
                      " ", submission.file(), ":",
                      submission.measurement().line(), revoked);
}

std::string DescribeFilter(const v1::EntryFilter& filter) {
  std::vector<std::string> parts = {filter.producer(),  filter.kernel(),
                                    filter.signature(), filter.arch(),
                                    filter.device(),    filter.text()};
  if (filter.compute_units() != 0)
    parts.push_back(absl::StrCat(filter.compute_units(), " units"));
  for (const v1::Fact& fact : filter.facts())
    parts.push_back(fact.name() + "=" + fact.value());
  std::erase(parts, "");
  return absl::StrJoin(parts, " ");
}

std::string DescribeAct(const v1::Act& act) {
  if (act.has_pin()) {
    return absl::StrCat("pin ", Quoted(act.pin().config()), " for ",
                        Describe(KeyParts::Of(act.pin().key())));
  }
  if (act.has_revocation()) return DescribeRevocation(act.revocation());
  if (act.has_rollback()) {
    return absl::StrCat("roll ", act.rollback().bundle(), " back from version ",
                        act.rollback().from_version(), " to ",
                        act.rollback().to_version());
  }
  if (act.has_undo()) return absl::StrCat("undo act ", act.undo());
  if (const v1::Tagging& tagging = act.tagging(); act.has_tagging()) {
    return absl::StrCat(
        tagging.remove() ? "take from " : "give ",
        FormatBundleRef(tagging.bundle().name(), tagging.bundle().version()),
        " the tag ", tagging.tag());
  }
  const v1::Deletion& deletion = act.deletion();
  if (deletion.has_entries())
    return "delete the entries of " + DescribeFilter(deletion.entries());
  if (deletion.has_trace_id()) return "delete the trace " + deletion.trace_id();
  return "delete the bundle " +
         FormatBundleRef(deletion.bundle().name(), deletion.bundle().version());
}

std::string DescribeVersion(const v1::BundleInfo& bundle) {
  return FormatBundleRef(bundle.name(), bundle.version()) +
         (bundle.deleted_by() != 0
              ? absl::StrCat(" (deleted by act ", bundle.deleted_by(), ")")
          : bundle.revoked_by().empty()
              ? ""
              : absl::StrCat(" (withdrawn by act ", bundle.revoked_by(0), ")"));
}

std::string DescribeCounts(const v1::Counts& counts) {
  return absl::StrCat(
      FormatCount(counts.read(), "row"), " read: ", counts.added(), " added, ",
      counts.replaced(), " replaced, ", counts.unchanged(), " unchanged, ",
      counts.outranked(), " outranked, ", counts.rejected(), " rejected");
}

std::string DescribeOwner(const v1::TraceInfo& trace) {
  if (trace.has_key()) return Describe(KeyParts::Of(trace.key()));
  if (trace.bundle().empty()) return "no entry";
  return "bundle " + FormatBundleRef(trace.bundle(), trace.bundle_version());
}

std::string DescribeFinding(const v1::Finding& finding) {
  std::string text = finding.summary();
  if (finding.launch_line() != 0) {
    absl::StrAppend(&text, "; last launched, at line ", finding.launch_line(),
                    ": ", finding.kernel());
  } else if (!finding.kernel().empty()) {
    absl::StrAppend(&text, " in ", finding.kernel());
  }
  if (!finding.archs().empty()) {
    absl::StrAppend(&text, " (", absl::StrJoin(finding.archs(), ", "), ")");
  }
  return text;
}

std::string DescribeCheck(const v1::CheckReport& report) {
  return absl::StrCat("Read ", FormatCount(report.records(), "record"), " and ",
                      FormatCount(report.chunks(), "chunk"), ": ",
                      report.problem_count() == 0
                          ? "no problems"
                          : FormatCount(report.problem_count(), "problem"));
}

std::string DescribeFindingCounts(const v1::TraceInfo& trace) {
  return absl::StrJoin(
      trace.finding_counts(), ", ",
      [](std::string* out, const v1::TraceInfo::FindingCount& each) {
        absl::StrAppend(out, each.count(), " ", NameOf(each.kind()));
      });
}

}  // namespace tunebank
