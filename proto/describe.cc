#include "proto/describe.h"

#include "absl/strings/str_cat.h"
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
  return DescribeTrial(measurement);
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
  return "bundle " + FormatBundleRef(trace.bundle(), trace.bundle_version());
}

}  // namespace tunebank
