#include "server/web/web_door.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/names.h"
#include "server/log.h"
#include "server/web/http_server.h"
#include "server/web/pages.h"
#include "server/web/templates.h"
#include "util/hash.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

using Pass = Gatekeeper::Pass;

// Browsers share cookies among a host's ports, so each port has its own name.
std::string CookieName(const HttpRequest& request) {
  return absl::StrCat("tunebank_",
                      absl::Hex(StableHash(request.Header("host"))));
}

absl::StatusOr<Caller> Identify(const Gatekeeper& gatekeeper,
                                const HttpRequest& request) {
  const std::string authorization = request.Header("authorization");
  if (!authorization.empty()) {
    return gatekeeper.Admit(authorization, request.Header(kNamespaceHeader));
  }
  return gatekeeper.AdmitPass(Pass::kSession,
                              request.Cookie(CookieName(request)), absl::Now());
}

// Trades a link's ticket for a cookie, and takes it out of the address bar.
absl::StatusOr<HttpResponse> SignIn(const Gatekeeper& gatekeeper,
                                    const HttpRequest& request) {
  const absl::Time now = absl::Now();
  ASSIGN_OR_RETURN(
      const Caller caller,
      gatekeeper.AdmitPass(Pass::kLink, request.Parameter("ticket"), now));
  const std::string cookie = absl::StrCat(
      CookieName(request), "=",
      gatekeeper.IssuePass(Pass::kSession, caller, now),
      "; Path=/; HttpOnly; SameSite=Lax; Max-Age=",
      absl::ToInt64Seconds(Gatekeeper::LifetimeOf(Pass::kSession)));
  return HttpResponse{.status = 303,
                      .headers = {{"Location", "/"}, {"Set-Cookie", cookie}}};
}

absl::StatusOr<HttpResponse> Route(Bank& bank, const HttpRequest& request) {
  if (request.path == "/healthz") {
    return HttpResponse{.content_type = "text/plain", .body = "ok\n"};
  }
  if (request.path == "/style.css") {
    return HttpResponse{.content_type = "text/css", .body = Asset("style.css")};
  }
  if (request.path == "/icon.svg") {
    return HttpResponse{.content_type = "image/svg+xml",
                        .body = Asset("icon.svg")};
  }
  if (request.path == "/signin") return SignIn(bank.gatekeeper, request);

  ASSIGN_OR_RETURN(const Caller caller, Identify(bank.gatekeeper, request));
  const PageRequest page{bank, caller, request};
  if (request.path == "/") return SearchPage(page);
  if (request.path == "/entry") return EntryPage(page);
  if (request.path == "/trace") return TracePage(page);
  if (request.path == "/trace/raw") return TraceDownload(page);
  return absl::NotFoundError("there is no such page");
}

HttpResponse ErrorPage(const absl::Status& error) {
  LogIfServerFault(error);
  const auto page = [&](int status, const std::string& title) {
    return HttpResponse{
        .status = status,
        .body =
            RenderPage("error", title,
                       {{"message", std::string(error.message())},
                        {"sign_in", kainjow::mustache::data(status == 401)}})};
  };
  if (absl::IsUnauthenticated(error)) return page(401, "Sign in");
  if (absl::IsNotFound(error)) return page(404, "Not found");
  if (absl::IsInvalidArgument(error)) return page(400, "Bad request");
  return page(500, "Server error");
}

HttpResponse Handle(Bank& bank, const HttpRequest& request) {
  absl::StatusOr<HttpResponse> routed = Route(bank, request);
  HttpResponse response =
      routed.ok() ? *std::move(routed) : ErrorPage(routed.status());
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenWebDoor(Bank& bank,
                                                  const Address& address) {
  return ServeHttp(address, [&bank](const HttpRequest& request) {
    return Handle(bank, request);
  });
}

}  // namespace tunebank
