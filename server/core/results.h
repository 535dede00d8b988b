#ifndef TUNEBANK_SERVER_CORE_RESULTS_H_
#define TUNEBANK_SERVER_CORE_RESULTS_H_

#include <cstdint>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/core/auth.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Looks up and stores single results. Thread-safe. service.proto documents the
// requests and their errors.
class Results {
 public:
  // Both must outlive this.
  Results(Engine& engine, EntryTable& entries)
      : engine_(engine), entries_(entries) {}

  absl::StatusOr<v1::PackedLookupResponse> Lookup(
      const Caller& caller, const v1::PackedLookupRequest& request);
  absl::StatusOr<v1::LookupResponse> Lookup(const Caller& caller,
                                            const v1::LookupRequest& request);

  absl::StatusOr<v1::PutResponse> Put(const Caller& caller,
                                      const v1::PutRequest& request);

  absl::StatusOr<v1::Stats> GetStats(const Caller& caller) const;

 private:
  struct LookupCounts {
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  void CountLookups(const Caller& caller, uint64_t hits, uint64_t misses);

  Engine& engine_;
  EntryTable& entries_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, LookupCounts> counts_by_namespace_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_RESULTS_H_
