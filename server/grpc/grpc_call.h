#ifndef TUNEBANK_SERVER_GRPC_GRPC_CALL_H_
#define TUNEBANK_SERVER_GRPC_GRPC_CALL_H_

// What every gRPC call goes through: admission, limits, metrics and logging.

#include <grpcpp/server_context.h>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/core/auth.h"
#include "server/metrics.h"
#include "util/periodic.h"

namespace tunebank {

// By the call's metadata. Errors are the gatekeeper's.
absl::StatusOr<Caller> AdmitCall(const Gatekeeper& gatekeeper,
                                 const grpc::ServerContextBase& context);

// Runs `handle` if the caller is let in and has not too many calls in progress.
grpc::Status ServeCall(const Gatekeeper& gatekeeper,
                       const Metrics::Meter& meter,
                       const grpc::ServerContext& context,
                       absl::FunctionRef<absl::Status(const Caller&)> handle);

// Cancels the calls whose clients keep a thread waiting. Thread-safe.
class StallWatch {
 public:
  // Returns what `wait` does. The call is cancelled if that takes past `limit`.
  bool Watch(grpc::ServerContext& context, absl::Duration limit,
             absl::FunctionRef<bool()> wait);

 private:
  void CancelOverdue();

  absl::Mutex mutex_;
  absl::flat_hash_map<grpc::ServerContext*, absl::Time> deadlines_
      ABSL_GUARDED_BY(mutex_);
  Periodic canceller_{absl::Seconds(1), [this] { CancelOverdue(); }};
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_GRPC_CALL_H_
