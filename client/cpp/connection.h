#ifndef TUNEBANK_CLIENT_CPP_CONNECTION_H_
#define TUNEBANK_CLIENT_CPP_CONNECTION_H_

#include <memory>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/cpp/endpoint.h"
#include "proto/match.h"
#include "proto/packed_lookup.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"
#include "util/address.h"
#include "util/files.h"

namespace tunebank {

// Receives a stream of messages, which it may move from. An error stops the
// stream, and is the result of the call that made it.
template <typename Message>
using MessageSink = absl::FunctionRef<absl::Status(Message&)>;

// The calls of service.proto, with its errors. This is for tools,
// which should fail loudly; compilers use Client. Thread-safe.
class Connection {
 public:
  struct Timeouts {
    absl::Duration call = absl::Seconds(60);
    absl::Duration fetch = absl::Minutes(10);
    // Uploads, pulls and traces. A dead server is noticed within a minute.
    absl::Duration transfer = absl::Hours(6);
  };

  // Connects at the first call. InvalidArgument for a malformed endpoint.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const Endpoint& endpoint, const Timeouts& timeouts);
  ~Connection();

  const Endpoint& endpoint() const;

  bool uses_tls() const;

  // Where this client finds another of the server's doors.
  Address AddressOf(const v1::DoorAddress& door) const;

  // With a new id, and the endpoint's writer.
  v1::WriteOptions NewWriteOptions(v1::Mode mode) const;

  // Each of these is tried on every server, and once more, if its connection
  // breaks.
  absl::StatusOr<Answers> Lookup(absl::Span<const Selector> selectors,
                                 Fallback fallback = Fallback::kRefuse);
  absl::StatusOr<v1::PutResponse> Call(const v1::PutRequest& request);
  absl::StatusOr<v1::ListEntriesResponse> Call(
      const v1::ListEntriesRequest& request);
  absl::StatusOr<v1::GetEntriesResponse> Call(
      const v1::GetEntriesRequest& request);
  absl::StatusOr<v1::BundleInfo> Call(const v1::BundleRef& request);
  absl::StatusOr<v1::ListBundlesResponse> Call(
      const v1::ListBundlesRequest& request);
  absl::StatusOr<v1::ListTracesResponse> Call(
      const v1::ListTracesRequest& request);
  absl::StatusOr<v1::TraceInfo> Call(const v1::GetTraceRequest& request);
  absl::StatusOr<v1::TraceDiff> Call(const v1::DiffTracesRequest& request);
  absl::StatusOr<v1::DebugRule> Call(const v1::AddDebugRuleRequest& request);
  absl::StatusOr<v1::DebugRules> Call(
      const v1::RemoveDebugRulesRequest& request);
  absl::StatusOr<v1::DebugRules> Call(const v1::ListDebugRulesRequest& request);
  absl::StatusOr<v1::Explanation> Call(const v1::ExplainRequest& request);
  absl::StatusOr<v1::Suggestions> Call(const v1::SuggestRequest& request);
  absl::StatusOr<v1::EditWantedResponse> Call(
      const v1::EditWantedRequest& request);
  absl::StatusOr<v1::PerformActResponse> Call(
      const v1::PerformActRequest& request);
  absl::StatusOr<v1::ListActsResponse> Call(const v1::ListActsRequest& request);
  absl::StatusOr<v1::LeaseResponse> Call(const v1::LeaseRequest& request);
  absl::StatusOr<v1::Access> Call(const v1::GetAccessRequest& request);
  absl::StatusOr<v1::Stats> Call(const v1::GetStatsRequest& request);
  absl::StatusOr<v1::SignInLink> Call(
      const v1::CreateSignInLinkRequest& request);
  absl::StatusOr<v1::NewToken> Call(const v1::CreateTokenRequest& request);
  absl::StatusOr<v1::TokenList> Call(const v1::ListTokensRequest& request);
  absl::StatusOr<v1::Token> Call(const v1::RevokeTokenRequest& request);
  absl::StatusOr<v1::CheckReport> Call(const v1::CheckStoreRequest& request);

  // An empty lookup, which `stop` cancels.
  absl::Status Ping(const std::stop_token& stop);

  // An upload sends what `produce` gives its sink, and commits only if
  // `produce` returns OK. The sink fails with Aborted once the server has
  // stopped listening; return that, and the call gives the server's reason.
  absl::StatusOr<v1::PushBundleResponse> PushBundle(
      const v1::PushBundleRequest::Header& header,
      absl::FunctionRef<absl::Status(MessageSink<v1::BundlePart>)> produce);
  absl::StatusOr<v1::TraceInfo> AddTrace(
      v1::AddTraceRequest::Header header,
      absl::FunctionRef<absl::Status(ByteSink)> produce);

  absl::Status PullBundle(const v1::BundleRef& bundle,
                          MessageSink<v1::PullBundleResponse> sink);
  absl::Status FetchBundle(const v1::BundleRef& bundle,
                           MessageSink<v1::FetchBundleResponse> sink);
  absl::Status ReadTrace(const v1::ReadTraceRequest& request, ByteSink sink);
  absl::Status ReadEvents(const v1::ReadEventsRequest& request,
                          MessageSink<v1::TraceLines> sink);
  absl::Status SearchTraces(const v1::SearchTracesRequest& request,
                            MessageSink<v1::TraceLines> sink);
  absl::Status ListWanted(const v1::ListWantedRequest& request,
                          MessageSink<v1::WantedList> sink);
  absl::Status Diff(const v1::DiffRequest& request,
                    MessageSink<v1::DiffRows> sink);
  absl::Status Backup(MessageSink<v1::BackupPart> sink);

 private:
  class Channel;

  explicit Connection(std::unique_ptr<Channel> channel);

  const std::unique_ptr<Channel> channel_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_CONNECTION_H_
