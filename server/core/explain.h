#ifndef TUNEBANK_SERVER_CORE_EXPLAIN_H_
#define TUNEBANK_SERVER_CORE_EXPLAIN_H_

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "storage/entry_table.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// Every config in a history, which is oldest first, with its latest result. The
// fastest comes first.
google::protobuf::RepeatedPtrField<v1::Candidate> TriedConfigs(
    const google::protobuf::RepeatedPtrField<v1::Submission>& history);

// Thread-safe. advice.proto documents the request.
absl::StatusOr<v1::Explanation> Explain(const Reader& reader,
                                        const EntryTable& entries,
                                        const Caller& caller,
                                        const v1::ExplainRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_EXPLAIN_H_
