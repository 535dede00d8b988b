#include "server/core/auth.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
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

// A token is a prefix, then its id and its secret in hexadecimal. The prefix is
// "tb_", or one of these for those that are derived from another.
constexpr char kReadTokenPrefix[] = "tbr_";
constexpr char kRedisPasswordPrefix[] = "tbp_";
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

absl::Status WrongToken() {
  return absl::UnauthenticatedError("the token is wrong, or has been revoked");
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
    if (anonymous_ != nullptr)
      return LetIn(anonymous_, v1::ROLE_ADMIN, name_space);
    return absl::UnauthenticatedError("no token was sent; set TUNEBANK_TOKEN");
  }
  if (EqualInConstantTime(token, key_))
    return LetIn(own_, v1::ROLE_ADMIN, name_space);
  const std::shared_ptr<const Grant> grant = Find(IdOfToken(token));
  if (grant == nullptr) return WrongToken();
  if (absl::StartsWith(token, kReadTokenPrefix)) {
    return EqualInConstantTime(token, ReadTokenOf(*grant))
               ? LetIn(grant, v1::ROLE_READ, name_space)
               : WrongToken();
  }
  return EqualInConstantTime(HashOfSecret(token), grant->hash)
             ? LetIn(grant, v1::ROLE_ADMIN, name_space)
             : WrongToken();
}

absl::StatusOr<Caller> Gatekeeper::AdmitToRedis(
    absl::string_view password, absl::string_view name_space) const {
  const std::shared_ptr<const Grant> grant =
      absl::StartsWith(password, kRedisPasswordPrefix)
          ? Find(IdOfToken(password))
          : nullptr;
  for (const v1::Role role : {v1::ROLE_WRITE, v1::ROLE_READ}) {
    if (grant == nullptr ||
        !EqualInConstantTime(password,
                             RedisPasswordOf(*grant, name_space, role)))
      continue;
    ASSIGN_OR_RETURN(Caller caller, LetIn(grant, role, name_space));
    caller.has_one_namespace = true;
    return caller;
  }
  return AdmitToken(password, name_space);
}

std::string Gatekeeper::RedisPasswordOf(const Caller& caller,
                                        v1::Role most) const {
  return caller.grant == anonymous_
             ? ""
             : RedisPasswordOf(*caller.grant, caller.name_space,
                               std::min(caller.role, most));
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
                   caller.highest_role == v1::ROLE_READ ? 1 : 0, ".",
                   caller.grant->token.id(), ".",
                   absl::WebSafeBase64Escape(caller.name_space));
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
  return LetIn(std::move(grant),
               parts[1] == "1" ? v1::ROLE_READ : v1::ROLE_ADMIN, name_space);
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
                                         v1::Role most,
                                         absl::string_view name_space) const {
  Caller caller = {.highest_role = most,
                   .grant = std::move(grant),
                   .store_is_full = &store_is_full_};
  RETURN_IF_ERROR(caller.Check(v1::ROLE_NONE));
  if (!name_space.empty()) RETURN_IF_ERROR(CheckName("namespace", name_space));
  RETURN_IF_ERROR(caller.Enter(name_space));
  return caller;
}

std::string Gatekeeper::ReadTokenOf(const Grant& grant) const {
  return Derive(kReadTokenPrefix, "read token", grant);
}

std::string Gatekeeper::RedisPasswordOf(const Grant& grant,
                                        absl::string_view name_space,
                                        v1::Role role) const {
  return Derive(kRedisPasswordPrefix,
                absl::StrCat("Redis password ", static_cast<int>(role), " ",
                             name_space.size(), " ", name_space),
                grant);
}

std::string Gatekeeper::Derive(absl::string_view prefix,
                               absl::string_view purpose,
                               const Grant& grant) const {
  return absl::StrCat(
      prefix, grant.token.id(),
      absl::BytesToHexString(
          Mac(absl::StrCat(purpose, grant.hash)).substr(0, kTokenSecretBytes)));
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
