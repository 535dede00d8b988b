#ifndef TUNEBANK_SERVER_CORE_TRACE_SEARCH_H_
#define TUNEBANK_SERVER_CORE_TRACE_SEARCH_H_

#include "absl/status/status.h"
#include "server/core/caller.h"
#include "server/core/message_source.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// Reads, on several threads, the chunks that their filters do not rule out.
// Some messages are empty, so that a client which has gone is noticed.
// Thread-safe. trace.proto documents the request.
absl::Status SearchTraces(const Engine& engine, const Caller& caller,
                          const v1::SearchTracesRequest& request,
                          ReplySink<v1::TraceLines> send);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_SEARCH_H_
