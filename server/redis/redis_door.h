#ifndef TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_
#define TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "util/address.h"

namespace tunebank {

// Serves the part of Redis that PyTorch uses. `bank` must outlive the door.
// Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> OpenRedisDoor(Bank& bank,
                                                    const Address& address);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_REDIS_REDIS_DOOR_H_
