#ifndef TUNEBANK_SERVER_CORE_LEASES_H_
#define TUNEBANK_SERVER_CORE_LEASES_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/selector.h"
#include "server/core/caller.h"
#include "server/core/claims.h"
#include "server/core/debug_rules.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Lets one client tune an entry while the others wait. No call blocks: waiters
// ask again. Thread-safe. service.proto documents the requests.
class Leases {
 public:
  // All must outlive this.
  Leases(const Reader& reader, Claims& claims, const DebugRules& rules)
      : reader_(reader), claims_(claims), rules_(rules) {}

  absl::StatusOr<v1::LeaseResponse> Handle(const Caller& caller,
                                           const v1::LeaseRequest& request,
                                           absl::Time now);

 private:
  // Read past the cache, which may not know what another server has stored.
  const Reader& reader_;
  Claims& claims_;
  const DebugRules& rules_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_LEASES_H_
