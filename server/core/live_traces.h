#ifndef TUNEBANK_SERVER_CORE_LIVE_TRACES_H_
#define TUNEBANK_SERVER_CORE_LIVE_TRACES_H_

#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "server/core/claims.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// The traces that are being written, on any server. A record cannot tell,
// because a server that crashed left its traces marked as live. Thread-safe.
class LiveTraces {
 public:
  // `claims` must outlive this.
  explicit LiveTraces(Claims& claims) : claims_(claims) {}

  void Add(const std::string& id);
  void Remove(const std::string& id);

  // Tells the other servers again. Call it well within Claims::kLifetime.
  void Renew();

  // True too if that cannot be told.
  bool Contains(const std::string& id) const;

  bool IsBeingWritten(const v1::TraceInfo& trace) const {
    return trace.state() == v1::TRACE_LIVE && Contains(trace.id());
  }

  // Marks a live trace as cut if nobody is writing it.
  void Settle(v1::TraceInfo& trace) const {
    if (trace.state() == v1::TRACE_LIVE && !Contains(trace.id()))
      trace.set_state(v1::TRACE_CUT);
  }

 private:
  void Claim(const std::string& id);

  Claims& claims_;
  mutable absl::Mutex mutex_;
  std::set<std::string> own_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_LIVE_TRACES_H_
