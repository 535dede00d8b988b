#include "client/cpp/connection.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <string>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "proto/packed_lookup.h"
#include "tunebank/v1/service.grpc.pb.h"
#include "util/errors.h"
#include "util/random.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

using Stub = v1::Tunebank::Stub;

grpc::ChannelArguments ChannelSettings() {
  grpc::ChannelArguments settings;
  settings.SetMaxReceiveMessageSize(2 * limits::kMessageBytes);
  // A proxy that was set for the web must not see the token.
  settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  settings.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new Connection really connects, whatever an older one is waiting for.
  settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name, the first of these is the time allowed for connecting.
  settings.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  settings.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 5'000);
  settings.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  settings.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return settings;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TlsCredentials(
    const Endpoint& endpoint) {
  if (endpoint.tls_certificate.empty() != endpoint.tls_key.empty())
    return BadInput("a client certificate and its key go together");
  grpc::SslCredentialsOptions options;
  for (const auto& [path, text] :
       {std::pair(&endpoint.tls_authority, &options.pem_root_certs),
        {&endpoint.tls_certificate, &options.pem_cert_chain},
        {&endpoint.tls_key, &options.pem_private_key}}) {
    if (path->empty()) continue;
    ASSIGN_OR_RETURN(*text, ReadFile(*path, limits::kMiB));
    if (text->empty()) return BadInput(*path, " is empty");
  }
  return grpc::SslCredentials(options);
}

}  // namespace

class Connection::Channel {
 public:
  Channel(Endpoint endpoint, std::vector<Address> addresses,
          const std::shared_ptr<grpc::ChannelCredentials>& credentials,
          const Timeouts& timeouts)
      : endpoint_(std::move(endpoint)),
        addresses_(std::move(addresses)),
        timeouts_(timeouts),
        authorization_("Bearer " + endpoint_.token),
        current_(std::random_device()() % addresses_.size()) {
    for (const Address& address : addresses_)
      stubs_.emplace_back(grpc::CreateCustomChannel(
          "dns:///" + address.ToString(), credentials, ChannelSettings()));
  }

  const Endpoint& endpoint() const { return endpoint_; }
  const Address& address() const { return addresses_[current_]; }
  const Timeouts& timeouts() const { return timeouts_; }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Unary(
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request) {
    const absl::Time deadline = absl::Now() + timeouts_.call;
    Response response;
    RETURN_IF_ERROR(OnSomeServer([&](Stub& stub, bool& /*begun*/) {
      grpc::ClientContext context;
      Prepare(context, deadline);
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
  // Tries each server in turn, and the first again, while they are unavailable
  // and `attempt` has not begun what cannot be repeated.
  absl::Status OnSomeServer(
      absl::FunctionRef<absl::Status(Stub&, bool& begun)> attempt) {
    absl::Status status;
    bool begun = false;
    const size_t first = current_;
    for (size_t i = first; i <= first + stubs_.size() && !begun; ++i) {
      status = attempt(stubs_[i % stubs_.size()], begun);
      if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status))
        current_ = (i + 1) % stubs_.size();
      if (!absl::IsUnavailable(status)) break;
    }
    return status;
  }

  void Prepare(grpc::ClientContext& context, absl::Time deadline) const {
    context.set_deadline(absl::ToChronoTime(deadline));
    if (!endpoint_.token.empty())
      context.AddMetadata("authorization", authorization_);
    if (!endpoint_.name_space.empty()) {
      context.AddMetadata(kNamespaceHeader, endpoint_.name_space);
    }
    if (!endpoint_.job.empty())
      context.AddMetadata(kJobHeader,
                          endpoint_.job.substr(0, limits::kNameBytes));
  }

  // Names the server, unless the fault is in the request.
  absl::Status FromGrpc(const grpc::Status& result) const {
    absl::Status status(static_cast<absl::StatusCode>(result.error_code()),
                        result.error_message());
    if (!IsServersFault(status)) return status;
    return At(
        absl::StrCat("the server at ", endpoint_.url,
                     absl::IsUnavailable(status) ? " is unavailable" : ""),
        status);
  }

  const Endpoint endpoint_;
  const std::vector<Address> addresses_;
  const Timeouts timeouts_;
  const std::string authorization_;
  std::deque<Stub> stubs_;
  std::atomic<size_t> current_;
};

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Endpoint& endpoint, const Timeouts& timeouts) {
  absl::string_view url = absl::StripSuffix(endpoint.url, "/");
  const bool tls = absl::ConsumePrefix(&url, "grpcs://");
  const bool has_scheme = tls || absl::ConsumePrefix(&url, "grpc://");
  std::vector<Address> addresses;
  for (const absl::string_view each : absl::StrSplit(url, ',')) {
    const absl::StatusOr<Address> address = Address::Parse(each);
    if (!has_scheme || !address.ok()) {
      return BadInput("the server's URL ", Quoted(endpoint.url),
                      " is not grpc://HOST:PORT or grpcs://HOST:PORT");
    }
    addresses.push_back(*address);
  }
  // gRPC aborts the process on metadata that is not printable ASCII.
  if (!std::all_of(endpoint.token.begin(), endpoint.token.end(),
                   absl::ascii_isgraph)) {
    return BadInput("the token has a space or a character that no token has");
  }
  if (!endpoint.name_space.empty()) {
    RETURN_IF_ERROR(CheckName("namespace", endpoint.name_space));
  }
  RETURN_IF_ERROR(CheckLine("writer", endpoint.writer, limits::kLabelBytes));
  ASSIGN_OR_RETURN(
      const auto credentials,
      tls ? TlsCredentials(endpoint) : grpc::InsecureChannelCredentials());
  return absl::WrapUnique(new Connection(std::make_unique<Channel>(
      endpoint, std::move(addresses), credentials, timeouts)));
}

Connection::Connection(std::unique_ptr<Channel> channel)
    : channel_(std::move(channel)) {}

Connection::~Connection() = default;

const Endpoint& Connection::endpoint() const { return channel_->endpoint(); }

bool Connection::uses_tls() const {
  return endpoint().url.starts_with("grpcs:");
}

Address Connection::AddressOf(const v1::DoorAddress& door) const {
  return {door.host().empty() ? channel_->address().host : door.host(),
          static_cast<uint16_t>(door.port())};
}

v1::WriteOptions Connection::NewWriteOptions(v1::Mode mode) const {
  v1::WriteOptions options;
  options.set_id(RandomHex(8));
  options.set_mode(mode);
  options.set_writer(channel_->endpoint().writer);
  return options;
}

absl::StatusOr<std::vector<v1::Answer>> Connection::Lookup(
    absl::Span<const Selector> selectors, Fallback fallback) {
  ASSIGN_OR_RETURN(
      const v1::PackedLookupResponse response,
      channel_->Unary(&Stub::LookupPacked, PackLookup(selectors, fallback)));
  return UnpackAnswers(response, selectors.size());
}

absl::StatusOr<v1::PutResponse> Connection::Call(
    const v1::PutRequest& request) {
  return channel_->Unary(&Stub::Put, request);
}

absl::StatusOr<v1::ListEntriesResponse> Connection::Call(
    const v1::ListEntriesRequest& request) {
  return channel_->Unary(&Stub::ListEntries, request);
}

absl::StatusOr<v1::GetEntriesResponse> Connection::Call(
    const v1::GetEntriesRequest& request) {
  return channel_->Unary(&Stub::GetEntries, request);
}

absl::StatusOr<v1::BundleInfo> Connection::Call(const v1::BundleRef& request) {
  return channel_->Unary(&Stub::GetBundle, request);
}

absl::StatusOr<v1::ListBundlesResponse> Connection::Call(
    const v1::ListBundlesRequest& request) {
  return channel_->Unary(&Stub::ListBundles, request);
}

absl::StatusOr<v1::ListTracesResponse> Connection::Call(
    const v1::ListTracesRequest& request) {
  return channel_->Unary(&Stub::ListTraces, request);
}

absl::StatusOr<v1::TraceInfo> Connection::Call(
    const v1::GetTraceRequest& request) {
  return channel_->Unary(&Stub::GetTrace, request);
}

absl::StatusOr<v1::TraceDiff> Connection::Call(
    const v1::DiffTracesRequest& request) {
  return channel_->Unary(&Stub::DiffTraces, request);
}

absl::StatusOr<v1::DebugRule> Connection::Call(
    const v1::AddDebugRuleRequest& request) {
  return channel_->Unary(&Stub::AddDebugRule, request);
}

absl::StatusOr<v1::DebugRules> Connection::Call(
    const v1::RemoveDebugRulesRequest& request) {
  return channel_->Unary(&Stub::RemoveDebugRules, request);
}

absl::StatusOr<v1::DebugRules> Connection::Call(
    const v1::ListDebugRulesRequest& request) {
  return channel_->Unary(&Stub::ListDebugRules, request);
}

absl::StatusOr<v1::Explanation> Connection::Call(
    const v1::ExplainRequest& request) {
  return channel_->Unary(&Stub::Explain, request);
}

absl::StatusOr<v1::Suggestions> Connection::Call(
    const v1::SuggestRequest& request) {
  return channel_->Unary(&Stub::Suggest, request);
}

absl::StatusOr<v1::EditWantedResponse> Connection::Call(
    const v1::EditWantedRequest& request) {
  return channel_->Unary(&Stub::EditWanted, request);
}

absl::StatusOr<v1::PerformActResponse> Connection::Call(
    const v1::PerformActRequest& request) {
  return channel_->Unary(&Stub::PerformAct, request);
}

absl::StatusOr<v1::ListActsResponse> Connection::Call(
    const v1::ListActsRequest& request) {
  return channel_->Unary(&Stub::ListActs, request);
}

absl::StatusOr<v1::LeaseResponse> Connection::Call(
    const v1::LeaseRequest& request) {
  return channel_->Unary(&Stub::Lease, request);
}

absl::StatusOr<v1::Access> Connection::Call(
    const v1::GetAccessRequest& request) {
  return channel_->Unary(&Stub::GetAccess, request);
}

absl::StatusOr<v1::Stats> Connection::Call(const v1::GetStatsRequest& request) {
  return channel_->Unary(&Stub::GetStats, request);
}

absl::StatusOr<v1::SignInLink> Connection::Call(
    const v1::CreateSignInLinkRequest& request) {
  return channel_->Unary(&Stub::CreateSignInLink, request);
}

absl::StatusOr<v1::NewToken> Connection::Call(
    const v1::CreateTokenRequest& request) {
  return channel_->Unary(&Stub::CreateToken, request);
}

absl::StatusOr<v1::TokenList> Connection::Call(
    const v1::ListTokensRequest& request) {
  return channel_->Unary(&Stub::ListTokens, request);
}

absl::StatusOr<v1::Token> Connection::Call(
    const v1::RevokeTokenRequest& request) {
  return channel_->Unary(&Stub::RevokeToken, request);
}

absl::StatusOr<v1::CheckReport> Connection::Call(
    const v1::CheckStoreRequest& request) {
  return channel_->Unary(&Stub::CheckStore, request);
}

absl::Status Connection::Backup(MessageSink<v1::BackupPart> sink) {
  return channel_->Download(&Stub::Backup, v1::BackupRequest(),
                            channel_->timeouts().transfer, sink);
}

absl::StatusOr<v1::PushBundleResponse> Connection::PushBundle(
    const v1::PushBundleRequest::Header& header,
    absl::FunctionRef<absl::Status(MessageSink<v1::BundlePart>)> produce) {
  v1::PushBundleRequest message;
  *message.mutable_header() = header;
  return channel_->Upload(&Stub::PushBundle, message, [&](auto send) {
    return produce([&](v1::BundlePart& part) {
      // Lent, so that the caller can reuse what the part has allocated.
      message.mutable_part()->Swap(&part);
      absl::Status status = send();
      message.mutable_part()->Swap(&part);
      return status;
    });
  });
}

absl::StatusOr<v1::TraceInfo> Connection::AddTrace(
    v1::AddTraceRequest::Header header,
    absl::FunctionRef<absl::Status(ByteSink)> produce) {
  header.set_writer(channel_->endpoint().writer);
  // The server syncs each message of a live trace.
  const size_t piece_bytes =
      header.live() ? limits::kMessageBytes / 2 : limits::kPieceBytes;
  v1::AddTraceRequest message;
  *message.mutable_header() = std::move(header);
  return channel_->Upload(&Stub::AddTrace, message, [&](auto send) {
    return produce([&](absl::string_view bytes) {
      while (!bytes.empty()) {
        const absl::string_view piece = bytes.substr(0, piece_bytes);
        bytes.remove_prefix(piece.size());
        message.mutable_data()->assign(piece.data(), piece.size());
        RETURN_IF_ERROR(send());
      }
      return absl::OkStatus();
    });
  });
}

absl::Status Connection::PullBundle(const v1::BundleRef& bundle,
                                    MessageSink<v1::PullBundleResponse> sink) {
  return channel_->Download(&Stub::PullBundle, bundle,
                            channel_->timeouts().transfer, sink);
}

absl::Status Connection::FetchBundle(
    const v1::BundleRef& bundle, MessageSink<v1::FetchBundleResponse> sink) {
  return channel_->Download(&Stub::FetchBundle, bundle,
                            channel_->timeouts().fetch, sink);
}

absl::Status Connection::ReadTrace(const v1::ReadTraceRequest& request,
                                   ByteSink sink) {
  const auto unwrap = [sink](v1::ReadTraceResponse& message) {
    return sink(message.data());
  };
  return channel_->Download(&Stub::ReadTrace, request,
                            channel_->timeouts().transfer,
                            MessageSink<v1::ReadTraceResponse>(unwrap));
}

absl::Status Connection::ReadEvents(const v1::ReadEventsRequest& request,
                                    MessageSink<v1::TraceLines> sink) {
  return channel_->Download(&Stub::ReadEvents, request,
                            channel_->timeouts().transfer, sink);
}

absl::Status Connection::SearchTraces(const v1::SearchTracesRequest& request,
                                      MessageSink<v1::TraceLines> sink) {
  return channel_->Download(&Stub::SearchTraces, request,
                            channel_->timeouts().transfer, sink);
}

absl::Status Connection::ListWanted(const v1::ListWantedRequest& request,
                                    MessageSink<v1::WantedList> sink) {
  return channel_->Download(&Stub::ListWanted, request,
                            channel_->timeouts().transfer, sink);
}

absl::Status Connection::Diff(const v1::DiffRequest& request,
                              MessageSink<v1::DiffRows> sink) {
  return channel_->Download(&Stub::Diff, request, channel_->timeouts().transfer,
                            sink);
}

}  // namespace tunebank
