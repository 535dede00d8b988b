#ifndef TUNEBANK_SERVER_CORE_TRACE_DIFF_H_
#define TUNEBANK_SERVER_CORE_TRACE_DIFF_H_

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// Thread-safe. NotFound if a trace is absent; InvalidArgument if one has more
// than limits::kDiffLines.
absl::StatusOr<v1::TraceDiff> DiffTraces(const Engine& engine,
                                         const Caller& caller,
                                         const v1::DiffTracesRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_DIFF_H_
