#ifndef TUNEBANK_SERVER_WEB_SESSIONS_H_
#define TUNEBANK_SERVER_WEB_SESSIONS_H_

// Signing in and out. A session is a pass in a cookie that scripts cannot read.

#include <string>

#include "absl/status/statusor.h"
#include "server/core/auth.h"
#include "server/web/http_server.h"

namespace tunebank {

struct WebSession {
  Caller caller;
  std::string form_seal;  // Empty for a bearer token.
};

// By the Authorization header, or else the cookie. Errors are the gatekeeper's,
// and PermissionDenied for a POST that our own pages did not send.
absl::StatusOr<WebSession> IdentifyVisitor(const Gatekeeper& gatekeeper,
                                           const HttpRequest& request);

// Trades a link's ticket, or a form's token, for the cookie.
absl::StatusOr<HttpResponse> SignIn(const Gatekeeper& gatekeeper,
                                    const HttpRequest& request);

HttpResponse SignOut(const HttpRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_SESSIONS_H_
