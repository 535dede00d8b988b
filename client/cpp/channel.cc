#include "client/cpp/channel.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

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

absl::Status CheckMetadata(const Endpoint& endpoint) {
  // gRPC aborts the process on metadata that is not printable ASCII.
  if (!std::all_of(endpoint.token.begin(), endpoint.token.end(),
                   absl::ascii_isgraph)) {
    return BadInput("the token has a space or a character that no token has");
  }
  if (!endpoint.name_space.empty()) {
    RETURN_IF_ERROR(CheckName("namespace", endpoint.name_space));
  }
  return CheckLine("writer", endpoint.writer, limits::kLabelBytes);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection::Channel>> Connection::Channel::Open(
    const Endpoint& endpoint, const Timeouts& timeouts) {
  auto channel = absl::WrapUnique(new Channel(endpoint, timeouts));
  absl::string_view url = absl::StripSuffix(endpoint.url, "/");
  channel->uses_tls_ = absl::ConsumePrefix(&url, "grpcs://");
  const bool has_scheme =
      channel->uses_tls_ || absl::ConsumePrefix(&url, "grpc://");
  for (const absl::string_view each : absl::StrSplit(url, ',')) {
    const absl::StatusOr<Address> address = Address::Parse(each);
    if (!has_scheme || !address.ok()) {
      return BadInput("the server's URL ", Quoted(endpoint.url),
                      " is not grpc://HOST:PORT or grpcs://HOST:PORT");
    }
    channel->addresses_.push_back(*address);
  }
  RETURN_IF_ERROR(CheckMetadata(endpoint));
  ASSIGN_OR_RETURN(const auto credentials,
                   channel->uses_tls_ ? TlsCredentials(endpoint)
                                      : grpc::InsecureChannelCredentials());
  for (const Address& address : channel->addresses_) {
    channel->stubs_.emplace_back(grpc::CreateCustomChannel(
        "dns:///" + address.ToString(), credentials, ChannelSettings()));
  }
  channel->current_ = std::random_device()() % channel->stubs_.size();
  return channel;
}

Connection::Channel::Channel(Endpoint endpoint, const Timeouts& timeouts)
    : endpoint_(std::move(endpoint)),
      timeouts_(timeouts),
      authorization_("Bearer " + endpoint_.token) {}

absl::Status Connection::Channel::OnSomeServer(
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

void Connection::Channel::Prepare(grpc::ClientContext& context,
                                  absl::Time deadline) const {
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

absl::Status Connection::Channel::FromGrpc(const grpc::Status& result) const {
  absl::Status status(static_cast<absl::StatusCode>(result.error_code()),
                      result.error_message());
  if (!IsServersFault(status)) return status;
  return At(absl::StrCat("the server at ", endpoint_.url,
                         absl::IsUnavailable(status) ? " is unavailable" : ""),
            status);
}

}  // namespace tunebank
