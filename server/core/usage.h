#ifndef TUNEBANK_SERVER_CORE_USAGE_H_
#define TUNEBANK_SERVER_CORE_USAGE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "proto/packed_lookup.h"
#include "server/core/caller.h"
#include "server/core/demand.h"
#include "server/core/lookup_tally.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Counts what has happened since the server started, in bounded memory. A
// lookup only copies its keys into a queue, which another thread tallies.
// Thread-safe.
class Usage {
 public:
  // Both must outlive this. Misses count as `demand`.
  Usage(const Reader& reader, Demand& demand);
  ~Usage();

  // One outcome for each key. The keys are encoded, in any valid spelling.
  // Their `environments` may be left out, and then a miss is no demand.
  void CountLookups(const Caller& caller,
                    absl::Span<const absl::string_view> keys,
                    absl::Span<const LookupOutcome> outcomes,
                    absl::Span<const Environment* const> environments = {});

  // Tallies the lookups so far.
  void Drain() ABSL_LOCKS_EXCLUDED(queue_mutex_, tally_mutex_);

  // For a Redis command that was answered with nil. Returns the count so far.
  uint64_t CountRefusal() { return ++refusals_; }

  uint64_t refusals() const { return refusals_; }

  // Of all namespaces.
  LookupTally Total();

  // These counts, with the totals of what the caller's namespace holds.
  absl::StatusOr<v1::Stats> GetStats(const Caller& caller);

 private:
  // Lookups that wait to be tallied.
  struct Queue {
    struct Run {
      std::string name_space;
      std::string job;
      std::optional<Environment> environment;  // If its misses are demand.
      size_t first_byte = 0;
      size_t first = 0;
      size_t count = 0;
    };
    std::vector<Run> runs;
    size_t run_bytes = 0;
    std::string keys;
    std::vector<uint32_t> key_sizes;
    std::vector<LookupOutcome> outcomes;
  };

  struct Tallies {
    LookupTally total;
    NamedTallies by_arch{100};
    NamedTallies by_kernel{2000};
    NamedTallies by_job{500};
    std::deque<v1::Stats::Minute> history;
  };

  void Tally(const Queue& queue, const Queue::Run& run, Tallies& tallies);
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(queue_mutex_);

  const Reader& reader_;
  Demand& demand_;
  std::atomic<uint64_t> refusals_ = 0;

  absl::Mutex tally_mutex_ ABSL_ACQUIRED_BEFORE(queue_mutex_);
  absl::flat_hash_map<std::string, Tallies> by_namespace_
      ABSL_GUARDED_BY(tally_mutex_);
  Queue draining_ ABSL_GUARDED_BY(tally_mutex_);

  absl::Mutex queue_mutex_;
  Queue queue_ ABSL_GUARDED_BY(queue_mutex_);
  bool stopping_ ABSL_GUARDED_BY(queue_mutex_) = false;
  std::thread tallier_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_USAGE_H_
