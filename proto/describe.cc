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
  if (origin.bundle().empty()) return "put";
  return absl::StrCat(FormatBundleRef(origin.bundle(), origin.bundle_version()),
                      " ", submission.file(), ":",
                      submission.measurement().line());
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

std::string DescribeFindingCounts(const v1::TraceInfo& trace) {
  return absl::StrJoin(
      trace.finding_counts(), ", ",
      [](std::string* out, const v1::TraceInfo::FindingCount& each) {
        absl::StrAppend(out, each.count(), " ", NameOf(each.kind()));
      });
}

}  // namespace tunebank
