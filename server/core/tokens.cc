#include "server/core/tokens.h"

#include <algorithm>
#include <vector>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Tokens belong to no namespace. Every change guards this key.
std::string TokenPrefix() { return TablePrefix(Table::kTokens, ""); }

absl::StatusOr<std::vector<TokenRecord>> ReadTokens(const Reader& reader) {
  std::vector<TokenRecord> records;
  RETURN_IF_ERROR(ScanRecords<TokenRecord>(
      reader, TokenPrefix(), "",
      [&](absl::string_view /*id*/, TokenRecord& record) {
        records.push_back(record);
        return true;
      }));
  return records;
}

bool MayManage(const Caller& caller, const v1::Token& token) {
  const v1::Token& own = caller.grant->token;
  const auto is_own = [&](const std::string& pattern) {
    return ScopeCovers(own.namespaces(), pattern);
  };
  const auto is_readable = [&](const std::string& pattern) {
    return is_own(pattern) || ScopeCovers(own.read_namespaces(), pattern);
  };
  return std::all_of(token.namespaces().begin(), token.namespaces().end(),
                     is_own) &&
         std::all_of(token.read_namespaces().begin(),
                     token.read_namespaces().end(), is_readable);
}

absl::Status CheckNewToken(const Caller& caller, const v1::Token& token) {
  RETURN_IF_ERROR(CheckName("token", token.name()));
  if (token.role() == v1::ROLE_NONE || !v1::Role_IsValid(token.role()))
    return BadInput("a token's role is read, write or admin");
  if (token.namespaces().empty() ||
      token.namespaces_size() + token.read_namespaces_size() > limits::kFacts)
    return BadInput("a token has from 1 to ", limits::kFacts, " namespaces");
  for (const auto* patterns : {&token.namespaces(), &token.read_namespaces()}) {
    for (const std::string& pattern : *patterns)
      RETURN_IF_ERROR(CheckNamespacePattern(pattern));
  }
  const int64_t expiry = token.expiry_unix_seconds();
  if (expiry != 0 && expiry <= token.unix_seconds())
    return BadInput("the token would have expired already");
  if (!MayManage(caller, token))
    return absl::PermissionDeniedError(
        "a new token may have only namespaces that yours has");
  const int64_t own_expiry = caller.grant->token.expiry_unix_seconds();
  if (own_expiry != 0 && (expiry == 0 || expiry > own_expiry))
    return absl::PermissionDeniedError(
        "a new token may not outlast yours, which expires at " +
        FormatDate(own_expiry));
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNamespacePattern(absl::string_view pattern) {
  return pattern == "*"
             ? absl::OkStatus()
             : CheckName("namespace", absl::StripSuffix(pattern, "*"));
}

absl::StatusOr<v1::NewToken> Tokens::Create(
    const Caller& caller, const v1::CreateTokenRequest& request) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_ADMIN));
  TokenRecord record;
  v1::Token& token = *record.mutable_token() = request.token();
  token.DiscardUnknownFields();
  token.set_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  if (token.namespaces().empty()) token.add_namespaces(caller.name_space);
  RETURN_IF_ERROR(CheckNewToken(caller, token));
  v1::NewToken made;
  const std::string prefix = TokenPrefix();
  RETURN_IF_ERROR(engine_.Transact({prefix}, [&](const Reader& reader,
                                                 Batch& batch) {
    ASSIGN_OR_RETURN(const std::vector<TokenRecord> records,
                     ReadTokens(reader));
    do {
      made.set_secret(MintToken(record));
    } while (std::any_of(records.begin(), records.end(),
                         [&](const TokenRecord& each) {
                           return each.token().id() == token.id();
                         }));
    for (const TokenRecord& each : records) {
      const int64_t expiry = each.token().expiry_unix_seconds();
      if (expiry != 0 && expiry <= token.unix_seconds())
        batch.Delete(Space::kRecords, prefix + each.token().id());
    }
    if (records.size() - batch.changes().size() >= limits::kTokens)
      return BadInput("a server may have ", limits::kTokens, " tokens at most");
    batch.Put(Space::kRecords, prefix + token.id(), record.SerializeAsString());
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(Reload());
  *made.mutable_token() = token;
  return made;
}

absl::StatusOr<v1::TokenList> Tokens::List(
    const Caller& caller, const v1::ListTokensRequest& /*request*/) const {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_ADMIN));
  ASSIGN_OR_RETURN(std::vector<TokenRecord> records, ReadTokens(engine_));
  std::stable_sort(records.begin(), records.end(),
                   [](const TokenRecord& a, const TokenRecord& b) {
                     return a.token().unix_seconds() < b.token().unix_seconds();
                   });
  v1::TokenList list;
  for (const TokenRecord& record : records) {
    if (MayManage(caller, record.token())) *list.add_tokens() = record.token();
  }
  return list;
}

absl::StatusOr<v1::Token> Tokens::Revoke(
    const Caller& caller, const v1::RevokeTokenRequest& request) {
  ASSIGN_OR_RETURN(const v1::TokenList list, List(caller, {}));
  std::vector<v1::Token> named;
  std::copy_if(list.tokens().begin(), list.tokens().end(),
               std::back_inserter(named), [&](const v1::Token& each) {
                 return each.id() == request.token() ||
                        each.name() == request.token();
               });
  if (named.empty()) return absl::NotFoundError("no token has that id or name");
  if (named.size() > 1)
    return BadInput(named.size(), " tokens have that name; give an id");
  const std::string prefix = TokenPrefix();
  RETURN_IF_ERROR(
      engine_.Transact({prefix}, [&](const Reader& /*reader*/, Batch& batch) {
        batch.Delete(Space::kRecords, prefix + named[0].id());
        return absl::OkStatus();
      }));
  RETURN_IF_ERROR(Reload());
  return named[0];
}

absl::Status Tokens::Reload() {
  const absl::MutexLock lock(&reloading_);
  ASSIGN_OR_RETURN(const std::vector<TokenRecord> records, ReadTokens(engine_));
  gatekeeper_.SetTokens(records);
  return absl::OkStatus();
}

}  // namespace tunebank
