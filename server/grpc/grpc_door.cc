#include "server/grpc/grpc_door.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/server_interceptor.h>

#include <array>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "server/grpc/grpc_call.h"
#include "server/grpc/grpc_service.h"

namespace tunebank {
namespace {

constexpr std::chrono::seconds kDrainTime(5);

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  // gRPC would unpack a message whole before it looks at its size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // Otherwise a second server could take the same port, and half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Finds dead peers, whose uploads would hold a thread; allows clients' pings.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  // Or each upload's window, which is held in memory, grows past 50 MB. The
  // price, in gRPC 1.51, is one more round trip for a request past 64 KiB.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 1 << 20);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 3'600'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, limits::kCalls);
  // With the default of two, threads are made and ended call by call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(limits::kCalls);
  builder.SetResourceQuota(quota);
}

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const TlsKeys& tls) {
  if (!tls.enabled()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls.client_authority.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.client_authority;
  options.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  return grpc::SslServerCredentials(options);
}

// Cancels a call for reflection that has no token, because gRPC's own service
// would let it hold a thread and large messages.
class ReflectionGuard
    : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuard(const Gatekeeper& gatekeeper)
      : gatekeeper_(gatekeeper) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (call->method() != nullptr &&
        absl::StartsWith(call->method(), "/grpc.reflection.") &&
        !AdmitCall(gatekeeper_, *call->server_context()).ok())
      return new Canceller(*call->server_context());
    return nullptr;
  }

 private:
  class Canceller : public grpc::experimental::Interceptor {
   public:
    explicit Canceller(grpc::ServerContextBase& context) : context_(context) {}
    void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
      if (step->QueryInterceptionHookPoint(
              grpc::experimental::InterceptionHookPoints::
                  POST_RECV_INITIAL_METADATA))
        context_.TryCancel();
      step->Proceed();
    }

   private:
    grpc::ServerContextBase& context_;
  };

  const Gatekeeper& gatekeeper_;
};

class GrpcDoor : public Door {
 public:
  using Services = std::array<std::unique_ptr<grpc::Service>, 2>;

  GrpcDoor(Services services, std::unique_ptr<grpc::Server> server,
           Address address)
      : services_(std::move(services)),
        server_(std::move(server)),
        address_(std::move(address)) {}

  ~GrpcDoor() override {
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  const Address& address() const override { return address_; }

 private:
  const Services services_;
  const std::unique_ptr<grpc::Server> server_;
  const Address address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenGrpcDoor(Bank& bank, Metrics& metrics,
                                                   const Listener& listener,
                                                   const OtherDoors& doors) {
  Address address = listener.address;
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  GrpcDoor::Services services = {NewGrpcService(bank, metrics, doors),
                                 NewHealthService(bank, metrics)};
  grpc::ServerBuilder builder;
  Configure(builder);
  std::vector<
      std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>>
      guards;
  guards.push_back(std::make_unique<ReflectionGuard>(bank.gatekeeper));
  builder.experimental().SetInterceptorCreators(std::move(guards));
  int port = 0;
  builder.AddListeningPort(address.ToString(), CredentialsOf(listener.tls),
                           &port);
  for (const auto& service : services) builder.RegisterService(service.get());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr || port == 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen for gRPC on ", address.ToString()));
  }
  address.port = port;
  return std::make_unique<GrpcDoor>(std::move(services), std::move(server),
                                    std::move(address));
}

}  // namespace tunebank
