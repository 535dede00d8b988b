#ifndef TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_
#define TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "server/metrics.h"

namespace tunebank {

// Serves stock PyTorch's Redis client. `bank` and `metrics` must outlive the
// door. Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> OpenRedisDoor(Bank& bank,
                                                    Metrics& metrics,
                                                    const Listener& listener);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_
