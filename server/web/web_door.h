#ifndef TUNEBANK_SERVER_WEB_WEB_DOOR_H_
#define TUNEBANK_SERVER_WEB_WEB_DOOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "server/metrics.h"

namespace tunebank {

// Serves the web pages and the paths for monitoring. `bank` must outlive the
// door. Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> OpenWebDoor(Bank& bank, Metrics& metrics,
                                                  const Listener& listener);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_WEB_DOOR_H_
