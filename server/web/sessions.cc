#include "server/web/sessions.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/names.h"
#include "server/web/links.h"
#include "util/url.h"

namespace tunebank {
namespace {

using Pass = Gatekeeper::Pass;

// Browsers share cookies among a host's ports, so each port has its own name.
std::string CookieName(const HttpRequest& request) {
  return "tunebank_" + UrlHash(request.Header("host"));
}

HttpResponse RedirectWithCookie(const HttpRequest& request,
                                const std::string& target,
                                const std::string& pass,
                                absl::Duration lifetime) {
  HttpResponse response = RedirectTo(target);
  response.headers.emplace_back(
      "Set-Cookie", absl::StrCat(CookieName(request), "=", pass,
                                 "; Path=/; HttpOnly; SameSite=Lax; Max-Age=",
                                 absl::ToInt64Seconds(lifetime),
                                 request.is_secure ? "; Secure" : ""));
  return response;
}

absl::Status ForeignForm() {
  return absl::PermissionDeniedError(
      "that form is not from this site; reload the page");
}

bool IsFromAnotherSite(const HttpRequest& request) {
  const std::string site = request.Header("sec-fetch-site");
  const std::string origin = request.Header("origin");
  if (!site.empty()) return site != "same-origin";
  return !origin.empty() && !origin.ends_with("//" + request.Header("host"));
}

// A place on this site, and nothing else.
std::string LocalTarget(const std::string& text) {
  const absl::StatusOr<UrlTarget> target = ParseUrlTarget(text);
  return target.ok() && !target->path.starts_with("//") &&
                 target->path.find_first_not_of(
                     "/abcdefghijklmnopqrstuvwxyz") == std::string::npos
             ? FormatUrlTarget(*target)
             : "/";
}

}  // namespace

absl::StatusOr<WebSession> IdentifyVisitor(const Gatekeeper& gatekeeper,
                                           const HttpRequest& request) {
  WebSession session;
  if (const std::string authorization = request.Header("authorization");
      !authorization.empty()) {
    ASSIGN_OR_RETURN(
        session.caller,
        gatekeeper.Admit(authorization, request.Header(kNamespaceHeader)));
    return session;
  }
  const std::string pass = request.Cookie(CookieName(request));
  absl::StatusOr<Caller> caller =
      gatekeeper.AdmitPass(Pass::kSession, pass, absl::Now());
  if (absl::StatusOr<Caller> anyone = gatekeeper.Admit("", "");
      !caller.ok() && anyone.ok())
    caller = std::move(anyone);
  ASSIGN_OR_RETURN(session.caller, std::move(caller));
  if (request.is_post && (IsFromAnotherSite(request) ||
                          !gatekeeper.IsFormSeal(request.Field("seal"), pass)))
    return ForeignForm();
  session.form_seal = gatekeeper.FormSealOf(pass);
  return session;
}

absl::StatusOr<HttpResponse> SignIn(const Gatekeeper& gatekeeper,
                                    const HttpRequest& request) {
  if (request.is_post && IsFromAnotherSite(request)) return ForeignForm();
  const absl::Time now = absl::Now();
  ASSIGN_OR_RETURN(const Caller caller,
                   request.is_post
                       ? gatekeeper.AdmitToken(
                             absl::StripAsciiWhitespace(request.Field("token")),
                             request.Field("namespace"))
                       : gatekeeper.AdmitPass(
                             Pass::kLink, request.Parameter("ticket"), now));
  return RedirectWithCookie(request, LocalTarget(request.Field("next")),
                            gatekeeper.IssuePass(Pass::kSession, caller, now),
                            Gatekeeper::LifetimeOf(Pass::kSession));
}

HttpResponse SignOut(const HttpRequest& request) {
  return RedirectWithCookie(request, "/", "", absl::ZeroDuration());
}

}  // namespace tunebank
