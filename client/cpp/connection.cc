#include "client/cpp/connection.h"

#include <utility>

#include "absl/memory/memory.h"
#include "client/cpp/channel.h"
#include "proto/limits.h"
#include "util/random.h"
#include "util/status_macros.h"

namespace tunebank {

using Stub = v1::Tunebank::Stub;

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(
    const Endpoint& endpoint, const Timeouts& timeouts) {
  ASSIGN_OR_RETURN(std::unique_ptr<Channel> channel,
                   Channel::Open(endpoint, timeouts));
  return absl::WrapUnique(new Connection(std::move(channel)));
}

Connection::Connection(std::unique_ptr<Channel> channel)
    : channel_(std::move(channel)) {}

Connection::~Connection() = default;

const Endpoint& Connection::endpoint() const { return channel_->endpoint(); }

bool Connection::uses_tls() const { return channel_->uses_tls(); }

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

absl::StatusOr<Answers> Connection::Lookup(absl::Span<const Selector> selectors,
                                           Fallback fallback) {
  ASSIGN_OR_RETURN(
      v1::PackedLookupResponse response,
      channel_->Unary(&Stub::LookupPacked, PackLookup(selectors, fallback)));
  return Answers::Create(std::move(response), selectors.size());
}

absl::Status Connection::Ping(const std::stop_token& stop) {
  return channel_->Unary(&Stub::LookupPacked, v1::PackedLookupRequest(), stop)
      .status();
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
