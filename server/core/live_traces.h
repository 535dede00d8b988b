#ifndef TUNEBANK_SERVER_CORE_LIVE_TRACES_H_
#define TUNEBANK_SERVER_CORE_LIVE_TRACES_H_

#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// The ids of the traces that are being written. A record cannot tell, because a
// server that crashed left its traces marked as live. Thread-safe.
class LiveTraces {
 public:
  void Add(const std::string& id) {
    const absl::MutexLock lock(&mutex_);
    ids_.insert(id);
  }

  void Remove(const std::string& id) {
    const absl::MutexLock lock(&mutex_);
    ids_.erase(id);
  }

  bool Contains(const std::string& id) const {
    const absl::MutexLock lock(&mutex_);
    return ids_.contains(id);
  }

  bool IsBeingWritten(const v1::TraceInfo& trace) const {
    return trace.state() == v1::TRACE_LIVE && Contains(trace.id());
  }

  // Marks a live trace as cut if nobody is writing it.
  void Settle(v1::TraceInfo& trace) const {
    if (trace.state() == v1::TRACE_LIVE && !Contains(trace.id()))
      trace.set_state(v1::TRACE_CUT);
  }

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_set<std::string> ids_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_LIVE_TRACES_H_
