#ifndef TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_
#define TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_

#include <memory>

#include "server/grpc/grpc_door.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace tunebank {

// The methods of service.proto, and the standard health check. `bank` and
// `metrics` must outlive each.
std::unique_ptr<grpc::Service> NewGrpcService(Bank& bank, Metrics& metrics,
                                              const OtherDoors& doors);
std::unique_ptr<grpc::Service> NewHealthService(Bank& bank, Metrics& metrics);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_
