#ifndef TUNEBANK_SERVER_CORE_USAGE_H_
#define TUNEBANK_SERVER_CORE_USAGE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/core/auth.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Counts what has happened since the server started. Thread-safe.
class Usage {
 public:
  // `reader` must outlive this.
  explicit Usage(const Reader& reader) : reader_(reader) {}

  void CountLookups(const Caller& caller, uint64_t hits, uint64_t misses);

  // For a Redis command that was answered with nil. Returns the count so far.
  uint64_t CountRefusal() { return ++refusals_; }

  // These counts, with the totals of what the caller's namespace holds.
  absl::StatusOr<v1::Stats> GetStats(const Caller& caller) const;

 private:
  struct LookupCounts {
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  const Reader& reader_;
  std::atomic<uint64_t> refusals_ = 0;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, LookupCounts> by_namespace_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_USAGE_H_
