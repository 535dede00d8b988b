#ifndef TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_
#define TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/door.h"
#include "server/metrics.h"
#include "util/address.h"

namespace tunebank {

// Where the API sends callers that ask.
struct OtherDoors {
  Address redis;
  Address web;
};

// Serves service.proto, gRPC health and reflection. `bank` and `metrics` must
// outlive the door. Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> OpenGrpcDoor(Bank& bank, Metrics& metrics,
                                                   const Listener& listener,
                                                   const OtherDoors& doors);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_GRPC_DOOR_H_
