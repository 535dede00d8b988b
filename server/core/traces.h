#ifndef TUNEBANK_SERVER_CORE_TRACES_H_
#define TUNEBANK_SERVER_CORE_TRACES_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/core/caller.h"
#include "server/core/live_traces.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/service.pb.h"
#include "util/files.h"

namespace tunebank {

// Lists traces and reads their text. Thread-safe. service.proto documents the
// requests and their errors.
class Traces {
 public:
  // Both must outlive this.
  Traces(const Engine& engine, const LiveTraces& live)
      : engine_(engine), live_(live) {}

  absl::StatusOr<v1::TraceInfo> GetInfo(const Caller& caller,
                                        absl::string_view id) const;

  absl::Status Read(const Caller& caller, const v1::ReadTraceRequest& request,
                    ByteSink sink) const;

  absl::StatusOr<v1::ListTracesResponse> List(
      const Caller& caller, const v1::ListTracesRequest& request) const;

 private:
  const Engine& engine_;
  const LiveTraces& live_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACES_H_
