// The words that the CLI and the web pages both use for what is stored.

#ifndef TUNEBANK_PROTO_DESCRIBE_H_
#define TUNEBANK_PROTO_DESCRIBE_H_

#include <string>

#include "tunebank/v1/act.pb.h"
#include "tunebank/v1/admin.pb.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// "12.5 us", "untimed", "failed: out of shared memory".
std::string DescribeResult(const v1::Measurement& measurement);
std::string DescribeResult(const v1::Candidate& candidate);

// "nightly@3 gemm.csv:17", or "put".
std::string DescribeSource(const v1::Submission& submission);

// "aiter M=128 gfx950". Empty if it matches everything.
std::string DescribeFilter(const v1::EntryFilter& filter);

// "revoke nightly@3", "undo 7".
std::string DescribeAct(const v1::Act& act);

// "nightly@3", "nightly@4 (withdrawn by act 7)".
std::string DescribeVersion(const v1::BundleInfo& bundle);

// "12 rows read: 10 added, 0 replaced, ...".
std::string DescribeCounts(const v1::Counts& counts);

// "bundle nightly@3", or the entry's key.
std::string DescribeOwner(const v1::TraceInfo& trace);

// The summary, with the kernel and the archs.
std::string DescribeFinding(const v1::Finding& finding);

// "Read 12 records and 3 chunks: no problems".
std::string DescribeCheck(const v1::CheckReport& report);

// "1 fault, 12 spill". Empty if there are none.
std::string DescribeFindingCounts(const v1::TraceInfo& trace);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_DESCRIBE_H_
