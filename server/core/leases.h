#ifndef TUNEBANK_SERVER_CORE_LEASES_H_
#define TUNEBANK_SERVER_CORE_LEASES_H_

#include <cstddef>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/core/caller.h"
#include "server/core/debug_rules.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Lets one client tune an entry while the others wait. No call blocks: waiters
// ask again. Leases are kept only in memory, because losing one costs no more
// than a tuning run. Thread-safe. service.proto documents the requests.
class Leases {
 public:
  // How long a lease outlasts its holder's last call.
  static constexpr absl::Duration kLifetime = absl::Seconds(5);

  // Both must outlive this.
  Leases(EntryTable& entries, const DebugRules& rules)
      : entries_(entries), rules_(rules) {}

  absl::StatusOr<v1::LeaseResponse> Handle(const Caller& caller,
                                           const v1::LeaseRequest& request,
                                           absl::Time now);

 private:
  struct Lease {
    std::string holder;
    absl::Time expiry;
  };

  // Returns whether `holder` may tune. Records that only if `keep`.
  bool Acquire(const std::string& entry, const std::string& holder, bool keep,
               absl::Time now);
  void Release(const std::string& entry, const std::string& holder);

  EntryTable& entries_;
  const DebugRules& rules_;
  absl::Mutex mutex_;
  // By a digest of the namespace, key and environment.
  absl::flat_hash_map<std::string, Lease> leases_ ABSL_GUARDED_BY(mutex_);
  absl::Time next_sweep_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_LEASES_H_
