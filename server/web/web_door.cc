#include "server/web/web_door.h"

#include <string>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/log.h"
#include "server/web/http_server.h"
#include "server/web/pages.h"
#include "server/web/sessions.h"
#include "server/web/templates.h"

namespace tunebank {
namespace {

struct PageRoute {
  absl::string_view path;
  PageResult (*serve)(const PageRequest&);
  bool takes_post = false;
};

constexpr PageRoute kPageRoutes[] = {
    {"/", OverviewPage},
    {"/search", SearchPage},
    {"/kernel", KernelPage},
    {"/entry", EntryPage},
    {"/why", WhyPage},
    {"/traces", TracesPage},
    {"/trace", TracePage},
    {"/trace/raw", TraceDownload},
    {"/trace/diff", TraceDiffPage},
    {"/bundles", BundlesPage},
    {"/bundle", BundlePage},
    {"/diff", DiffPage},
    {"/wanted", WantedPage},
    {"/debug", DebugPage},
    {"/log", LogPage},
    {"/confirm", ConfirmPage, true},
};

// Anyone may have these.
constexpr const char* kStaticFiles[][2] = {{"/style.css", "text/css"},
                                           {"/script.js", "text/javascript"},
                                           {"/icon.svg", "image/svg+xml"}};

PageResult ServePage(const PageRequest& request) {
  const HttpRequest& http = request.http;
  if (http.path == "/signout" && http.is_post) return SignOut(http);
  for (const PageRoute& route : kPageRoutes) {
    if (route.path == http.path && (route.takes_post || !http.is_post))
      return route.serve(request);
  }
  return absl::NotFoundError("there is no such page");
}

std::pair<int, std::string> HttpStatusOf(const absl::Status& error) {
  switch (error.code()) {
    case absl::StatusCode::kInvalidArgument:
      return {400, "That does not work"};
    case absl::StatusCode::kUnauthenticated:
      return {401, "Sign in"};
    case absl::StatusCode::kPermissionDenied:
      return {403, "Not allowed"};
    case absl::StatusCode::kNotFound:
      return {404, "Not found"};
    case absl::StatusCode::kFailedPrecondition:
      return {409, "That cannot be done"};
    default:
      return {500, "Server error"};
  }
}

HttpResponse ErrorPage(const PageRequest& request, const absl::Status& error) {
  LogIfServerFault(error);
  const HttpRequest& http = request.http;
  const auto [status, title] = HttpStatusOf(error);
  const Json values = {
      {"message", Printable(error.message())},
      {"tried", http.path == "/signin"},
      {"next", http.path == "/signin" ? Printable(http.Field("next"))
                                      : request.With({})}};
  HttpResponse response =
      request.WantsJson()
          ? JsonResponse({{"error", values["message"]}})
          : request.Render(status == 401 ? "signin" : "error", title, values);
  response.status = status;
  return response;
}

HttpResponse Route(Bank& bank, const HttpRequest& http) {
  if (http.path == "/healthz")
    return {.content_type = "text/plain", .body = "ok\n"};
  for (const auto& [path, type] : kStaticFiles) {
    if (http.path == path)
      return {.content_type = type, .body = Asset(path + 1)};
  }
  const Caller stranger;
  if (http.path == "/signin") {
    const PageResult response = SignIn(bank.gatekeeper, http);
    return response.ok() ? *response
                         : ErrorPage({bank, stranger, http}, response.status());
  }
  const absl::StatusOr<WebSession> session =
      IdentifyVisitor(bank.gatekeeper, http);
  if (!session.ok()) return ErrorPage({bank, stranger, http}, session.status());
  const PageRequest request = {bank, session->caller, http, session->form_seal};
  PageResult response = ServePage(request);
  return response.ok() ? *std::move(response)
                       : ErrorPage(request, response.status());
}

HttpResponse Handle(Bank& bank, const HttpRequest& request) {
  const absl::Time start = absl::Now();
  HttpResponse response = Route(bank, request);
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src "
        "'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "same-origin"},
       {"Cache-Control", "no-store"},
       {"Server-Timing",
        absl::StrFormat("page;dur=%.2f",
                        absl::ToDoubleMilliseconds(absl::Now() - start))}});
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
