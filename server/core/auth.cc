#include "server/core/auth.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <array>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/names.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

bool EqualInConstantTime(absl::string_view a, absl::string_view b) {
  return a.size() == b.size() &&
         CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace

absl::Status Caller::CheckMayWrite() const {
  return may_write ? absl::OkStatus()
                   : absl::PermissionDeniedError("the token may only read");
}

Gatekeeper::Gatekeeper(std::string token)
    : token_(std::move(token)),
      read_token_("tbr_" +
                  absl::BytesToHexString(Mac("read token").substr(0, 24))) {}

absl::Duration Gatekeeper::LifetimeOf(Pass kind) {
  return kind == Pass::kLink ? absl::Minutes(10) : absl::Hours(7 * 24);
}

absl::StatusOr<Caller> Gatekeeper::Admit(absl::string_view authorization,
                                         absl::string_view name_space) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError("no token was sent; set TUNEBANK_TOKEN");
  }
  return AdmitToken(authorization.substr(kScheme.size()), name_space);
}

absl::StatusOr<Caller> Gatekeeper::AdmitToken(
    absl::string_view token, absl::string_view name_space) const {
  const bool may_write = EqualInConstantTime(token, token_);
  if (!may_write && !EqualInConstantTime(token, read_token_)) {
    return absl::UnauthenticatedError(
        "the token is wrong; the right one is in the server's data folder");
  }
  if (name_space.empty()) return Caller{kDefaultNamespace, may_write};
  RETURN_IF_ERROR(CheckName("namespace", name_space));
  return Caller{std::string(name_space), may_write};
}

// A pass is EXPIRY.MAY_WRITE.NAMESPACE.SIGNATURE, the last two in base64.
std::string Gatekeeper::IssuePass(Pass kind, const Caller& caller,
                                  absl::Time now) const {
  const std::string claims =
      absl::StrCat(absl::ToUnixSeconds(now + LifetimeOf(kind)), ".",
                   caller.may_write ? 1 : 0, ".",
                   absl::WebSafeBase64Escape(caller.name_space));
  return absl::StrCat(claims, ".", Sign(kind, claims));
}

absl::StatusOr<Caller> Gatekeeper::AdmitPass(Pass kind, absl::string_view pass,
                                             absl::Time now) const {
  const std::vector<absl::string_view> parts = absl::StrSplit(pass, '.');
  Caller caller;
  int64_t expiry = 0;
  if (parts.size() != 4 ||
      !EqualInConstantTime(parts[3],
                           Sign(kind, pass.substr(0, pass.rfind('.')))) ||
      !absl::SimpleAtoi(parts[0], &expiry) ||
      !absl::SimpleAtob(parts[1], &caller.may_write) ||
      !absl::WebSafeBase64Unescape(parts[2], &caller.name_space)) {
    return absl::UnauthenticatedError("you are not signed in");
  }
  if (now >= absl::FromUnixSeconds(expiry)) {
    return absl::UnauthenticatedError("your sign-in has expired");
  }
  return caller;
}

std::string Gatekeeper::FormSealOf(absl::string_view session) const {
  return absl::WebSafeBase64Escape(Mac(absl::StrCat("form.", session)));
}

bool Gatekeeper::IsFormSeal(absl::string_view seal,
                            absl::string_view session) const {
  return EqualInConstantTime(seal, FormSealOf(session));
}

std::string Gatekeeper::Sign(Pass kind, absl::string_view claims) const {
  return absl::WebSafeBase64Escape(
      Mac(absl::StrCat(static_cast<int>(kind), ".", claims)));
}

std::string Gatekeeper::Mac(absl::string_view message) const {
  std::array<unsigned char, 32> mac{};
  HMAC(EVP_sha256(), token_.data(), static_cast<int>(token_.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(),
       mac.data(), nullptr);
  return {mac.begin(), mac.end()};
}

}  // namespace tunebank
