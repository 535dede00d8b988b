#ifndef TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_
#define TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_

#include <memory>

#include "server/core/bank.h"
#include "server/grpc/grpc_door.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace tunebank {

// The handlers of service.proto. Each admits its caller and hands the request
// to `bank`, which must outlive the service.
std::unique_ptr<grpc::Service> NewGrpcService(Bank& bank, OtherDoors doors);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_GRPC_SERVICE_H_
