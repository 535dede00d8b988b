#ifndef TUNEBANK_SERVER_GRPC_METHOD_TABLE_H_
#define TUNEBANK_SERVER_GRPC_METHOD_TABLE_H_

// A gRPC service whose methods are plain functions of the core.
//
// Every method is registered as a stream in both directions, which looks the
// same on the wire. That way gRPC hands a call over before it has read the
// request, and one without a token cannot make it hold a large message.

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "proto/limits.h"
#include "server/core/message_source.h"
#include "server/grpc/grpc_call.h"
#include "util/status_macros.h"

namespace tunebank {

// One admitted call's messages. Not thread-safe.
template <typename Request, typename Response>
struct CallStream {
  absl::StatusOr<Request> ReadFirst() {
    Request request;
    if (stalls.Watch(context, absl::FromChrono(limits::kStallTime),
                     [&] { return stream.Read(&request); }))
      return request;
    return BadInput("the request is missing, malformed or too large");
  }

  absl::Status Send(const Response& response) {
    RETURN_IF_ERROR(caller.Check(v1::ROLE_READ));
    return stalls.Watch(context, absl::FromChrono(limits::kReaderStallTime),
                        [&] { return stream.Write(response); })
               ? absl::OkStatus()
               : absl::CancelledError("the client has gone");
  }

  // A small one goes out together with the status, after the handler has ended.
  // A large one could be held there for ever, by a client that does not read.
  absl::Status SendLast(const Response& response) {
    if (response.ByteSizeLong() > limits::kPieceBytes) return Send(response);
    stream.WriteLast(response, {});
    return absl::OkStatus();
  }

  const Caller& caller;
  grpc::ServerContext& context;
  grpc::ServerReaderWriter<Response, Request>& stream;
  StallWatch& stalls;
};

class MethodTable : public grpc::Service {
 public:
  // `gatekeeper` and `metrics` must outlive this.
  MethodTable(std::string service, const Gatekeeper& gatekeeper,
              Metrics& metrics)
      : service_(std::move(service)),
        gatekeeper_(gatekeeper),
        metrics_(metrics) {}

  // `handle(CallStream&)` returns a Status.
  template <typename Request, typename Response, typename Handler>
  void Stream(const std::string& name, Handler handle) {
    Open<Request, Response>(name, [this, handle,
                                   meter = metrics_.MeterFor("grpc", name)](
                                      grpc::ServerContext& context,
                                      auto& stream) {
      return ServeCall(gatekeeper_, meter, context, [&](const Caller& caller) {
        CallStream<Request, Response> call = {caller, context, stream, stalls_};
        return handle(call);
      });
    });
  }

  // `handle(caller, request)` returns a StatusOr of the response.
  template <typename Request, typename Handler>
  void Unary(const std::string& name, Handler handle) {
    using Response = typename std::invoke_result_t<Handler, const Caller&,
                                                   const Request&>::value_type;
    Stream<Request, Response>(name, [handle](
                                        CallStream<Request, Response>& call) {
      ASSIGN_OR_RETURN(const Request request, call.ReadFirst());
      ASSIGN_OR_RETURN(const Response response, handle(call.caller, request));
      return call.SendLast(response);
    });
  }

  // `handle(caller, request, ReplySink)` returns a Status.
  template <typename Request, typename Response, typename Handler>
  void Download(const std::string& name, Handler handle) {
    Stream<Request, Response>(
        name, [handle](CallStream<Request, Response>& call) {
          ASSIGN_OR_RETURN(const Request request, call.ReadFirst());
          return handle(call.caller, request, [&](const Response& response) {
            return call.Send(response);
          });
        });
  }

  // `handle(caller, MessageSource)` returns a StatusOr of the response. The
  // source runs dry once the caller may store no more.
  template <typename Request, typename Response, typename Handler>
  void Upload(const std::string& name, Handler handle) {
    Stream<Request, Response>(
        name, [handle](CallStream<Request, Response>& call) {
          absl::Status allowed;
          absl::Duration patience = absl::FromChrono(limits::kStallTime);
          const absl::StatusOr<Response> response =
              handle(call.caller, [&](Request& request) {
                const bool more = call.stalls.Watch(
                    call.context,
                    std::exchange(patience,
                                  absl::FromChrono(limits::kWriterStallTime)),
                    [&] { return call.stream.Read(&request); });
                allowed = call.caller.CheckMayStore();
                return more && allowed.ok();
              });
          RETURN_IF_ERROR(allowed);
          RETURN_IF_ERROR(response.status());
          return call.SendLast(*response);
        });
  }

  // For anyone. `handle(context, stream)` returns a grpc::Status.
  template <typename Request, typename Response, typename Handler>
  void Open(const std::string& name, Handler handle) {
    using grpc::internal::RpcMethod;
    const auto run = [handle](
                         MethodTable* /*table*/, grpc::ServerContext* context,
                         grpc::ServerReaderWriter<Response, Request>* stream) {
      return handle(*context, *stream);
    };
    // The service owns the method, and that its handler.
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_.emplace_back("/" + service_ + "/" + name).c_str(),
        RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<MethodTable, Request,
                                                 Response>(run, this)));
  }

 private:
  const std::string service_;
  const Gatekeeper& gatekeeper_;
  Metrics& metrics_;
  std::deque<std::string> paths_;
  StallWatch stalls_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_GRPC_METHOD_TABLE_H_
