#include "server/web/http_server.h"

#include <boost/beast/http.hpp>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/limits.h"
#include "server/net/tcp_server.h"
#include "util/url.h"

namespace tunebank {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using HttpMessage = http::request<http::string_body>;

constexpr size_t kPageThreads = 32;
// Room for the longest key, percent-encoded, in the target and the referrer.
constexpr uint32_t kHeaderBytes = 160 * limits::kKiB;
constexpr uint32_t kFormBytes = 128 * limits::kKiB;

HttpResponse PlainError(int status, std::string message) {
  return {.status = status,
          .content_type = "text/plain",
          .body = std::move(message)};
}

// Returns an error's response instead, if there is one.
std::optional<HttpResponse> Decode(const HttpMessage& message,
                                   HttpRequest& request) {
  request.is_post = message.method() == http::verb::post;
  if (!request.is_post && message.method() != http::verb::get &&
      message.method() != http::verb::head)
    return PlainError(405, "Only GET, HEAD and POST are served.\n");
  absl::StatusOr<UrlTarget> target =
      ParseUrlTarget({message.target().data(), message.target().size()});
  absl::StatusOr<UrlTarget> form = ParseUrlTarget("/?" + message.body());
  if (!target.ok() || !form.ok())
    return PlainError(400, "The URL or the form is malformed.\n");
  request.path = std::move(target->path);
  request.parameters = std::move(target->parameters);
  request.form = std::move(form->parameters);
  for (const auto& field : message)
    request.headers[absl::AsciiStrToLower(std::string(field.name_string()))] =
        field.value();
  return std::nullopt;
}

std::string HeadOf(const HttpResponse& response, bool keep_alive) {
  http::response<http::empty_body> message;
  message.result(response.status);
  message.set(http::field::content_type, response.content_type);
  for (const auto& [name, value] : response.headers)
    message.insert(name, value);
  message.keep_alive(keep_alive);
  response.next_piece ? message.chunked(true)
                      : message.content_length(response.body.size());
  return (std::ostringstream() << message.base()).str();
}

// Returns whether all of it was sent.
asio::awaitable<bool> SendPieces(const HttpResponse& response, Peer& peer) {
  absl::StatusOr<std::string> piece;
  const std::function<void()> make_piece = [&] {
    piece = response.next_piece();
  };
  // The last chunk is the empty one.
  do {
    co_await peer.RunBlocking(make_piece);
    if (!piece.ok()) co_return false;
    const std::string chunk =
        absl::StrCat(absl::Hex(piece->size()), "\r\n", *piece, "\r\n");
    peer.CloseIn(limits::kStallTime);
    co_await peer.Write(chunk);
  } while (!piece->empty());
  co_return true;
}

// Reads one request from `input`, which it fills as needed. Returns an error's
// response, if there is one.
asio::awaitable<std::optional<HttpResponse>> Receive(Peer& peer,
                                                     std::string& input,
                                                     HttpMessage& message) {
  http::request_parser<http::string_body> parser;
  parser.header_limit(kHeaderBytes);
  parser.body_limit(kFormBytes);
  parser.eager(true);
  while (true) {
    boost::system::error_code error;
    if (!input.empty()) input.erase(0, parser.put(asio::buffer(input), error));
    if (error == http::error::header_limit ||
        error == http::error::body_limit || input.size() > kHeaderBytes)
      co_return PlainError(413, "The request is past its size limit.\n");
    if (error && error != http::error::need_more)
      co_return PlainError(400, "That is not HTTP.\n");
    if (parser.is_done()) break;
    const absl::string_view bytes = co_await peer.Read();
    input.append(bytes.data(), bytes.size());
  }
  message = parser.release();
  co_return std::nullopt;
}

// Ends by exception when the peer closes or stalls.
asio::awaitable<void> SpeakHttp(const HttpHandlers& handlers, bool is_secure,
                                Peer& peer) {
  std::string input;
  for (bool more = true; more;) {
    peer.CloseIn(limits::kStallTime);
    HttpMessage message;
    HttpRequest request = {.is_secure = is_secure};
    std::optional<HttpResponse> response =
        co_await Receive(peer, input, message);
    more = !response.has_value() && message.keep_alive();
    if (!response.has_value()) response = Decode(message, request);
    if (!response.has_value()) response = handlers.quick(request);
    const std::function<void()> handle = [&] {
      response = handlers.slow(request);
    };
    if (!response.has_value()) co_await peer.RunBlocking(handle);
    if (response->signed_in) peer.NoteSignedIn();

    const bool has_body = message.method() != http::verb::head;
    const std::string output =
        HeadOf(*response, more) + (has_body ? response->body : "");
    peer.CloseIn(limits::kStallTime);
    co_await peer.Write(output);
    if (has_body && response->next_piece)
      more &= co_await SendPieces(*response, peer);
  }
}

std::string ValueOrEmpty(const std::map<std::string, std::string>& values,
                         const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

}  // namespace

std::string HttpRequest::Parameter(const std::string& name) const {
  return ValueOrEmpty(parameters, name);
}

std::string HttpRequest::Field(const std::string& name) const {
  return ValueOrEmpty(form, name);
}

std::string HttpRequest::Header(const std::string& lower_case_name) const {
  return ValueOrEmpty(headers, lower_case_name);
}

std::string HttpRequest::Cookie(absl::string_view name) const {
  for (const absl::string_view cookie :
       absl::StrSplit(Header("cookie"), "; ")) {
    const std::pair<std::string, std::string> pair =
        absl::StrSplit(cookie, '=');
    if (pair.first == name) return pair.second;
  }
  return "";
}

absl::StatusOr<std::unique_ptr<Door>> ServeHttp(const Listener& listener,
                                                HttpHandlers handlers) {
  const TcpOptions options = {.workers = kPageThreads,
                              .max_strangers = limits::kWebStrangers,
                              .max_connections = limits::kWebConnections};
  return ServeTcp(
      listener, options,
      [handlers = std::move(handlers), is_secure = listener.tls.enabled()](
          Peer& peer) { return SpeakHttp(handlers, is_secure, peer); });
}

}  // namespace tunebank
