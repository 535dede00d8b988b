#ifndef TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_
#define TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "util/address.h"

namespace tunebank {

// Serves service.proto, gRPC health and reflection. `web` is where sign-in
// links lead. `bank` must outlive the door. Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> OpenGrpcDoor(Bank& bank, Address address,
                                                   Address web);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_
