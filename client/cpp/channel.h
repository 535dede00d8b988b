// Private to connection.cc, and not installed, because it includes gRPC.

#ifndef TUNEBANK_CLIENT_CPP_CHANNEL_H_
#define TUNEBANK_CLIENT_CPP_CHANNEL_H_

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "client/cpp/connection.h"
#include "tunebank/v1/service.grpc.pb.h"
#include "util/status_macros.h"

namespace tunebank {

// Makes each kind of gRPC call, with the endpoint's credentials and a deadline,
// on whichever of its servers answers. Thread-safe.
class Connection::Channel {
 public:
  using Stub = v1::Tunebank::Stub;

  // InvalidArgument for a malformed endpoint.
  static absl::StatusOr<std::unique_ptr<Channel>> Open(
      const Endpoint& endpoint, const Timeouts& timeouts);

  const Endpoint& endpoint() const { return endpoint_; }
  const Timeouts& timeouts() const { return timeouts_; }
  bool uses_tls() const { return uses_tls_; }

  // The server that the next call tries first.
  const Address& address() const { return addresses_[current_]; }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Unary(
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request, const std::stop_token& stop = {}) {
    const absl::Time deadline = absl::Now() + timeouts_.call;
    Response response;
    RETURN_IF_ERROR(OnSomeServer([&](Stub& stub, bool& /*begun*/) {
      grpc::ClientContext context;
      Prepare(context, deadline);
      const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
      return FromGrpc((stub.*method)(&context, request, &response));
    }));
    return response;
  }

  template <typename Request, typename Response>
  absl::Status Download(std::unique_ptr<grpc::ClientReader<Response>> (
                            Stub::*method)(grpc::ClientContext*,
                                           const Request&),
                        const Request& request, absl::Duration timeout,
                        MessageSink<Response> sink) {
    const absl::Time deadline = absl::Now() + timeout;
    return OnSomeServer([&](Stub& stub, bool& begun) {
      grpc::ClientContext context;
      Prepare(context, deadline);
      const auto reader = (stub.*method)(&context, request);
      absl::Status status;
      for (Response message; status.ok() && reader->Read(&message);) {
        begun = true;
        status = sink(message);
      }
      if (!status.ok()) context.TryCancel();
      status.Update(FromGrpc(reader->Finish()));
      return status;
    });
  }

  // Sends `message`, which holds the header, then `message` again each time
  // that `produce` asks, then the commit.
  template <typename Request, typename Response, typename Producer>
  absl::StatusOr<Response> Upload(std::unique_ptr<grpc::ClientWriter<Request>> (
                                      Stub::*method)(grpc::ClientContext*,
                                                     Response*),
                                  Request& message, Producer produce) {
    Response response;
    RETURN_IF_ERROR(OnSomeServer([&](Stub& stub, bool& begun) {
      grpc::ClientContext context;
      Prepare(context, absl::Now() + timeouts_.transfer);
      const auto writer = (stub.*method)(&context, &response);
      bool listening = begun = writer->Write(message);
      if (!begun) return FromGrpc(writer->Finish());
      absl::Status produced = produce([&] {
        listening = listening && writer->Write(message);
        return listening ? absl::OkStatus()
                         : absl::AbortedError("the upload broke off");
      });
      if (produced.ok() && listening) {
        message.set_commit(true);
        writer->Write(message);
      }
      writer->WritesDone();
      const absl::Status finished = FromGrpc(writer->Finish());
      if (!absl::IsAborted(produced)) RETURN_IF_ERROR(produced);
      RETURN_IF_ERROR(finished);
      return produced;
    }));
    return response;
  }

 private:
  Channel(Endpoint endpoint, const Timeouts& timeouts);

  // Tries each server in turn, and the first again, while they are unavailable
  // and `attempt` has not begun what cannot be repeated.
  absl::Status OnSomeServer(
      absl::FunctionRef<absl::Status(Stub&, bool& begun)> attempt);

  void Prepare(grpc::ClientContext& context, absl::Time deadline) const;

  // Names the server, unless the fault is in the request.
  absl::Status FromGrpc(const grpc::Status& result) const;

  const Endpoint endpoint_;
  const Timeouts timeouts_;
  const std::string authorization_;
  bool uses_tls_ = false;
  std::vector<Address> addresses_;
  std::deque<Stub> stubs_;  // One for each address.
  std::atomic<size_t> current_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_CHANNEL_H_
