// A small HTTP/1.1 server that answers GET, HEAD, and POST of a form.

#ifndef TUNEBANK_SERVER_WEB_HTTP_SERVER_H_
#define TUNEBANK_SERVER_WEB_HTTP_SERVER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/door.h"
#include "util/address.h"

namespace tunebank {

struct HttpRequest {
  // Each is empty if the request lacks it.
  std::string Parameter(const std::string& name) const;
  std::string Field(const std::string& name) const;  // Of the form.
  std::string Header(const std::string& lower_case_name) const;
  std::string Cookie(absl::string_view name) const;

  std::string path;  // Decoded, as the parameters are.
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> headers;
  bool is_post = false;
  bool is_secure = false;  // It came over TLS.
  std::map<std::string, std::string> form;
};

struct HttpResponse {
  int status = 200;
  std::string content_type = "text/html; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  // If set, the body is streamed from this instead, until it gives an empty
  // piece. An error breaks the connection off.
  std::function<absl::StatusOr<std::string>()> next_piece;
  // The connection is then no stranger, which newer ones can push out.
  bool signed_in = false;
};

// Each is called on several threads at once.
struct HttpHandlers {
  // Answers what needs no waiting, and leaves the rest.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> quick;
  std::function<HttpResponse(const HttpRequest&)> slow;
};

// Unavailable, with the system's reason, if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> ServeHttp(const Listener& listener,
                                                HttpHandlers handlers);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_HTTP_SERVER_H_
