#include "server/core/caller.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

bool ScopeCovers(
    const google::protobuf::RepeatedPtrField<std::string>& patterns,
    absl::string_view name) {
  return std::any_of(
      patterns.begin(), patterns.end(), [name](absl::string_view pattern) {
        const bool is_prefix = absl::ConsumeSuffix(&pattern, "*");
        return absl::StartsWith(name, pattern) &&
               (is_prefix || name.size() == pattern.size() ||
                name[pattern.size()] == '/');
      });
}

absl::Status Caller::Check(v1::Role needed) const {
  if (grant != nullptr) {
    const int64_t expiry = grant->token.expiry_unix_seconds();
    if (grant->revoked)
      return absl::UnauthenticatedError("the token has been revoked");
    if (expiry != 0 && absl::ToUnixSeconds(absl::Now()) >= expiry)
      return absl::UnauthenticatedError("the token has expired");
  }
  if (role >= needed) return absl::OkStatus();
  return absl::PermissionDeniedError(
      role == v1::ROLE_WRITE
          ? "that takes a token with the role admin"
          : "the token may only read in the namespace " + Quoted(name_space));
}

absl::Status Caller::CheckMayStore() const {
  RETURN_IF_ERROR(Check(v1::ROLE_WRITE));
  return store_is_full != nullptr && *store_is_full
             ? absl::ResourceExhaustedError(
                   "the store is full; reads and deletions go on")
             : absl::OkStatus();
}

absl::Status Caller::CheckEverywhere(v1::Role needed) const {
  RETURN_IF_ERROR(Check(needed));
  return grant == nullptr || (!has_one_namespace &&
                              ScopeCovers(grant->token.namespaces(), "*"))
             ? absl::OkStatus()
             : absl::PermissionDeniedError(
                   "that takes a token for every namespace");
}

absl::Status Caller::Enter(absl::string_view name) {
  const v1::Token& token = grant->token;
  if (name.empty()) {
    const std::string& first = token.namespaces(0);
    name = ScopeCovers(token.namespaces(), kDefaultNamespace) ||
                   first.ends_with('*')
               ? absl::string_view(kDefaultNamespace)
               : first;
  }
  const bool is_own = ScopeCovers(token.namespaces(), name);
  if (!is_own && !ScopeCovers(token.read_namespaces(), name))
    return absl::PermissionDeniedError("the token is not for the namespace " +
                                       Quoted(name));
  name_space = std::string(name);
  role = is_own ? std::min(token.role(), highest_role) : v1::ROLE_READ;
  return absl::OkStatus();
}

std::string Caller::Signed(absl::string_view writer) const {
  if (grant == nullptr || grant->token.name().empty())
    return std::string(writer);
  return absl::StrCat(grant->token.name(), ":", writer);
}

absl::StatusOr<v1::Origin> MakeOrigin(const Caller& caller,
                                      const v1::WriteOptions& options) {
  RETURN_IF_ERROR(CheckLine("id", options.id(), limits::kNameBytes));
  RETURN_IF_ERROR(CheckLine("writer", options.writer(), limits::kLabelBytes));
  if (!v1::Mode_IsValid(options.mode())) {
    return BadInput("mode ", static_cast<int>(options.mode()), " is unknown");
  }
  v1::Origin origin;
  origin.set_id(options.id());
  origin.set_mode(options.mode());
  origin.set_writer(caller.Signed(options.writer()));
  origin.set_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  return origin;
}

}  // namespace tunebank
