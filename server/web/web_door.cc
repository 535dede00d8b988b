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
      {"tried",
       http.path == "/signin" && (http.is_post || !request["ticket"].empty())},
      {"tried_namespace", Printable(http.Field("namespace"))},
      {"next", http.path == "/signin" ? Printable(http.Field("next"))
                                      : request.With({})}};
  HttpResponse response =
      request.WantsJson()
          ? JsonResponse({{"error", values["message"]}})
          : request.Render(status == 401 ? "signin" : "error", title, values);
  response.status = status;
  return response;
}

HttpResponse WithSafetyHeaders(HttpResponse response) {
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src "
        "'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "same-origin"},
       {"Cache-Control", "no-store"}});
  return response;
}

std::optional<HttpResponse> ServeAnyone(const Bank& bank,
                                        const HttpRequest& http) {
  if (http.path == "/healthz" || http.path == "/readyz") {
    const bool ok = http.path == "/healthz" || bank.ready;
    return HttpResponse{.status = ok ? 200 : 503,
                        .content_type = "text/plain",
                        .body = ok ? "ok\n" : "not ready\n"};
  }
  for (const auto& [path, type] : kStaticFiles) {
    if (http.path == path)
      return WithSafetyHeaders({.content_type = type, .body = Asset(path + 1)});
  }
  return std::nullopt;
}

PageResult MetricsPage(const PageRequest& request, const Metrics& metrics) {
  RETURN_IF_ERROR(request.caller.CheckEverywhere(v1::ROLE_READ));
  return HttpResponse{.content_type = "text/plain; version=0.0.4",
                      .body = metrics.Render()};
}

HttpResponse ServeVisitor(Bank& bank, const Metrics& metrics,
                          const Metrics::Meter& meter,
                          const HttpRequest& http) {
  const absl::Time start = absl::Now();
  const absl::StatusOr<WebSession> identified =
      IdentifyVisitor(bank.gatekeeper, http);
  const WebSession session = identified.value_or(WebSession());
  const PageRequest request = {bank, session.caller, http, session.form_seal};
  PageResult result = http.path == "/signin"    ? SignIn(bank.gatekeeper, http)
                      : !identified.ok()        ? identified.status()
                      : http.path == "/metrics" ? MetricsPage(request, metrics)
                                                : ServePage(request);
  const absl::Status status = result.status();
  HttpResponse response =
      status.ok() ? *std::move(result) : ErrorPage(request, status);
  const absl::Duration time = absl::Now() - start;
  meter(status.code(), time);
  response.headers.emplace_back(
      "Server-Timing",
      absl::StrFormat("page;dur=%.2f", absl::ToDoubleMilliseconds(time)));
  response.signed_in = identified.ok();
  return WithSafetyHeaders(std::move(response));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenWebDoor(Bank& bank, Metrics& metrics,
                                                  const Listener& listener) {
  return ServeHttp(
      listener,
      {std::bind_front(ServeAnyone, std::cref(bank)),
       std::bind_front(ServeVisitor, std::ref(bank), std::cref(metrics),
                       metrics.MeterFor("web", "page"))});
}

}  // namespace tunebank
