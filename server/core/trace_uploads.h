#ifndef TUNEBANK_SERVER_CORE_TRACE_UPLOADS_H_
#define TUNEBANK_SERVER_CORE_TRACE_UPLOADS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "server/core/aliases.h"
#include "server/core/caller.h"
#include "server/core/live_traces.h"
#include "server/core/message_source.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Stores the traces that come without a bundle. Thread-safe. service.proto
// documents the requests and their errors.
class TraceUploads {
 public:
  // All must outlive this.
  TraceUploads(Engine& engine, EntryTable& entries, Aliases& aliases,
               LiveTraces& live)
      : engine_(engine), entries_(entries), aliases_(aliases), live_(live) {}

  absl::StatusOr<v1::TraceInfo> Add(const Caller& caller,
                                    MessageSource<v1::AddTraceRequest> next);

 private:
  Engine& engine_;
  EntryTable& entries_;
  Aliases& aliases_;
  LiveTraces& live_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_UPLOADS_H_
