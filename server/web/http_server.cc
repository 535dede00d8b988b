#include "server/web/http_server.h"

#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <chrono>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "proto/limits.h"
#include "server/net/tcp_server.h"
#include "util/url.h"

namespace tunebank {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::use_awaitable;
using asio::ip::tcp;

constexpr int kThreads = 4;
constexpr std::chrono::seconds kIdleTime(30);
// Room for the longest key, percent-encoded, in the target and the referrer.
constexpr uint32_t kHeaderBytes = 160 * limits::kKiB;
constexpr uint32_t kFormBytes = 128 * limits::kKiB;

HttpResponse PlainError(int status, std::string message) {
  return {.status = status,
          .content_type = "text/plain",
          .body = std::move(message)};
}

HttpResponse Dispatch(const http::request<http::string_body>& message,
                      const HttpHandler& handler) {
  const bool is_post = message.method() == http::verb::post;
  if (!is_post && message.method() != http::verb::get &&
      message.method() != http::verb::head) {
    return PlainError(405, "Only GET, HEAD and POST are served.\n");
  }
  absl::StatusOr<UrlTarget> target =
      ParseUrlTarget({message.target().data(), message.target().size()});
  if (!target.ok()) return PlainError(400, "The URL is malformed.\n");
  HttpRequest request{std::move(target->path), std::move(target->parameters)};
  if (is_post) {
    absl::StatusOr<UrlTarget> form = ParseUrlTarget("/?" + message.body());
    if (!form.ok()) return PlainError(400, "The form is malformed.\n");
    request.is_post = true;
    request.form = std::move(form->parameters);
  }
  for (const auto& field : message) {
    request.headers[absl::AsciiStrToLower(std::string(field.name_string()))] =
        field.value();
  }
  return handler(request);
}

// Returns whether the connection can take another request.
asio::awaitable<bool> Respond(beast::tcp_stream& stream,
                              const http::request<http::string_body>& request,
                              HttpResponse response) {
  http::response<http::string_body> message;
  message.result(response.status);
  message.set(http::field::content_type, response.content_type);
  for (const auto& [name, value] : response.headers)
    message.insert(name, value);
  message.keep_alive(request.keep_alive());
  message.body() = std::move(response.body);
  message.prepare_payload();
  if (response.next_piece) message.chunked(true);

  http::response_serializer<http::string_body> serializer(message);
  stream.expires_after(kIdleTime);
  co_await http::async_write_header(stream, serializer, use_awaitable);
  if (request.method() == http::verb::head) co_return message.keep_alive();
  if (!response.next_piece) {
    co_await http::async_write(stream, serializer, use_awaitable);
    co_return message.keep_alive();
  }
  // The last chunk is the empty one.
  for (bool more = true; more;) {
    const absl::StatusOr<std::string> piece = response.next_piece();
    if (!piece.ok()) co_return false;
    more = !piece->empty();
    stream.expires_after(kIdleTime);
    co_await asio::async_write(stream, http::make_chunk(asio::buffer(*piece)),
                               use_awaitable);
  }
  co_return message.keep_alive();
}

// Ends by exception when the peer closes, idles or sends something else.
asio::awaitable<void> Converse(beast::tcp_stream stream,
                               const HttpHandler& handler) {
  beast::flat_buffer buffer;
  for (bool more = true; more;) {
    http::request_parser<http::string_body> parser;
    parser.header_limit(kHeaderBytes);
    parser.body_limit(kFormBytes);
    stream.expires_after(kIdleTime);
    co_await http::async_read(stream, buffer, parser, use_awaitable);
    more =
        co_await Respond(stream, parser.get(), Dispatch(parser.get(), handler));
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

absl::StatusOr<std::unique_ptr<Door>> ServeHttp(const Address& address,
                                                HttpHandler handler) {
  return ServeTcp(
      address, kThreads, [handler = std::move(handler)](tcp::socket socket) {
        return Converse(beast::tcp_stream(std::move(socket)), handler);
      });
}

}  // namespace tunebank
