#include "server/grpc/grpc_door.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "server/grpc/grpc_service.h"

namespace tunebank {
namespace {

constexpr std::chrono::seconds kDrainTime(5);

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  // Otherwise a second server could take the same port, and half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Finds dead peers, whose uploads would hold a thread; allows clients' pings.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  // Or an upload's window, which is held in memory, grows without bound.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20);
  // With the default of two, threads are made and ended call by call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(2048);
  builder.SetResourceQuota(quota);
}

class GrpcDoor : public Door {
 public:
  GrpcDoor(std::unique_ptr<grpc::Service> service,
           std::unique_ptr<grpc::Server> server, Address address)
      : service_(std::move(service)),
        server_(std::move(server)),
        address_(std::move(address)) {
    server_->GetHealthCheckService()->SetServingStatus("tunebank.v1.Tunebank",
                                                       true);
  }

  ~GrpcDoor() override {
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  const Address& address() const override { return address_; }

 private:
  const std::unique_ptr<grpc::Service> service_;
  const std::unique_ptr<grpc::Server> server_;
  const Address address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenGrpcDoor(Bank& bank, Address address,
                                                   OtherDoors doors) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  std::unique_ptr<grpc::Service> service =
      NewGrpcService(bank, std::move(doors));
  grpc::ServerBuilder builder;
  Configure(builder);
  int port = 0;
  builder.AddListeningPort(address.ToString(),
                           grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(service.get());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr || port == 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen for gRPC on ", address.ToString()));
  }
  address.port = port;
  return std::make_unique<GrpcDoor>(std::move(service), std::move(server),
                                    std::move(address));
}

}  // namespace tunebank
