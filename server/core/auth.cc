#include "server/core/auth.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/names.h"
#include "util/random.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// A token is "tb_", or "tbr_" for its reading form, then its id and its secret
// in hexadecimal.
constexpr size_t kTokenIdBytes = 4;
constexpr size_t kTokenSecretBytes = 24;
constexpr char kAnonymous[] = "anonymous";

bool EqualInConstantTime(absl::string_view a, absl::string_view b) {
  return a.size() == b.size() &&
         CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

// A secret is random, so it needs no salt and no slow hash.
std::string HashOfSecret(absl::string_view secret) {
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, 32> hash{};
  EVP_Digest(secret.data(), secret.size(), hash.data(), nullptr, kSha256,
             nullptr);
  return {hash.begin(), hash.end()};
}

// Empty for the server's own.
absl::string_view IdOfToken(absl::string_view token) {
  const absl::string_view digits = token.substr(token.find('_') + 1);
  return digits.size() == 2 * (kTokenIdBytes + kTokenSecretBytes)
             ? digits.substr(0, 2 * kTokenIdBytes)
             : "";
}

}  // namespace

std::string MintToken(TokenRecord& record) {
  record.mutable_token()->set_id(RandomHex(kTokenIdBytes));
  std::string secret =
      absl::StrCat("tb_", record.token().id(), RandomHex(kTokenSecretBytes));
  record.set_hash(HashOfSecret(secret));
  return secret;
}

Gatekeeper::Gatekeeper(const AccessOptions& options) : key_(options.token) {
  const auto own = std::make_shared<Grant>();
  own->token.set_role(v1::ROLE_ADMIN);
  own->token.add_namespaces("*");
  own_ = own;
  if (options.anonymous_role == v1::ROLE_NONE) return;
  const auto anyone = std::make_shared<Grant>();
  anyone->is_anonymous = true;
  anyone->token.set_id(kAnonymous);
  anyone->token.set_name(kAnonymous);
  anyone->token.set_role(options.anonymous_role);
  for (const std::string& pattern : options.anonymous_namespaces)
    anyone->token.add_namespaces(pattern);
  anonymous_ = anyone;
}

void Gatekeeper::SetTokens(const std::vector<TokenRecord>& records) {
  const absl::MutexLock lock(&mutex_);
  auto old = std::exchange(grants_, {});
  for (const TokenRecord& record : records) {
    if (auto known = old.extract(record.token().id())) {
      grants_.insert(std::move(known));
      continue;
    }
    const auto grant = std::make_shared<Grant>();
    grant->token = record.token();
    grant->hash = record.hash();
    grants_[record.token().id()] = grant;
  }
  for (const auto& gone : old) gone.second->revoked = true;
}

absl::Duration Gatekeeper::LifetimeOf(Pass kind) {
  return kind == Pass::kLink ? absl::Minutes(10) : absl::Hours(7 * 24);
}

absl::StatusOr<Caller> Gatekeeper::Admit(absl::string_view authorization,
                                         absl::string_view name_space) const {
  constexpr absl::string_view kScheme = "Bearer ";
  return AdmitToken(absl::StartsWithIgnoreCase(authorization, kScheme)
                        ? authorization.substr(kScheme.size())
                        : "",
                    name_space);
}

absl::StatusOr<Caller> Gatekeeper::AdmitToken(
    absl::string_view token, absl::string_view name_space) const {
  if (token.empty()) {
    if (anonymous_ != nullptr) return LetIn(anonymous_, false, name_space);
    return absl::UnauthenticatedError("no token was sent; set TUNEBANK_TOKEN");
  }
  if (EqualInConstantTime(token, key_)) return LetIn(own_, false, name_space);
  const bool only_reads = absl::StartsWith(token, "tbr_");
  std::shared_ptr<const Grant> grant = Find(IdOfToken(token));
  if (grant == nullptr ||
      !(only_reads ? EqualInConstantTime(token, ReadTokenOf(*grant))
                   : EqualInConstantTime(HashOfSecret(token), grant->hash)))
    return absl::UnauthenticatedError(
        "the token is wrong, or has been revoked");
  return LetIn(std::move(grant), only_reads, name_space);
}

std::string Gatekeeper::ReadTokenOf(const Caller& caller) const {
  return caller.grant == anonymous_ ? "" : ReadTokenOf(*caller.grant);
}

// A pass is EXPIRY.ONLY_READS.TOKEN_ID.NAMESPACE.SIGNATURE, the last two in
// base64.
std::string Gatekeeper::IssuePass(Pass kind, const Caller& caller,
                                  absl::Time now) const {
  const std::string claims =
      absl::StrCat(absl::ToUnixSeconds(now + LifetimeOf(kind)), ".",
                   caller.only_reads ? 1 : 0, ".", caller.grant->token.id(),
                   ".", absl::WebSafeBase64Escape(caller.name_space));
  return absl::StrCat(claims, ".", Sign(kind, claims));
}

absl::StatusOr<Caller> Gatekeeper::AdmitPass(Pass kind, absl::string_view pass,
                                             absl::Time now) const {
  const std::vector<absl::string_view> parts = absl::StrSplit(pass, '.');
  int64_t expiry = 0;
  std::string name_space;
  if (parts.size() != 5 ||
      !EqualInConstantTime(parts[4],
                           Sign(kind, pass.substr(0, pass.rfind('.')))) ||
      !absl::SimpleAtoi(parts[0], &expiry) ||
      !absl::WebSafeBase64Unescape(parts[3], &name_space)) {
    return absl::UnauthenticatedError("you are not signed in");
  }
  std::shared_ptr<const Grant> grant = Find(parts[2]);
  if (grant == nullptr || now >= absl::FromUnixSeconds(expiry))
    return absl::UnauthenticatedError("your sign-in has expired");
  return LetIn(std::move(grant), parts[1] == "1", name_space);
}

std::string Gatekeeper::FormSealOf(absl::string_view session) const {
  return absl::WebSafeBase64Escape(Mac(absl::StrCat("form.", session)));
}

bool Gatekeeper::IsFormSeal(absl::string_view seal,
                            absl::string_view session) const {
  return EqualInConstantTime(seal, FormSealOf(session));
}

std::shared_ptr<const Grant> Gatekeeper::Find(absl::string_view id) const {
  if (id.empty()) return own_;
  if (id == kAnonymous) return anonymous_;
  const absl::ReaderMutexLock lock(&mutex_);
  const auto found = grants_.find(id);
  return found == grants_.end() ? nullptr : found->second;
}

absl::StatusOr<Caller> Gatekeeper::LetIn(std::shared_ptr<const Grant> grant,
                                         bool only_reads,
                                         absl::string_view name_space) const {
  Caller caller = {.only_reads = only_reads,
                   .grant = std::move(grant),
                   .store_is_full = &store_is_full_};
  RETURN_IF_ERROR(caller.Check(v1::ROLE_NONE));
  if (!name_space.empty()) RETURN_IF_ERROR(CheckName("namespace", name_space));
  RETURN_IF_ERROR(caller.Enter(name_space));
  return caller;
}

std::string Gatekeeper::ReadTokenOf(const Grant& grant) const {
  return absl::StrCat(
      "tbr_", grant.token.id(),
      absl::BytesToHexString(Mac(absl::StrCat("read token", grant.hash))
                                 .substr(0, kTokenSecretBytes)));
}

std::string Gatekeeper::Sign(Pass kind, absl::string_view claims) const {
  return absl::WebSafeBase64Escape(
      Mac(absl::StrCat(static_cast<int>(kind), ".", claims)));
}

std::string Gatekeeper::Mac(absl::string_view message) const {
  std::array<unsigned char, 32> mac{};
  HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(),
       mac.data(), nullptr);
  return {mac.begin(), mac.end()};
}

}  // namespace tunebank
