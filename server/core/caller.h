#ifndef TUNEBANK_SERVER_CORE_CALLER_H_
#define TUNEBANK_SERVER_CORE_CALLER_H_

// Who is calling, and what they may do. docs/security.md states the rules.

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/admin.pb.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Whether one of `patterns` covers a namespace, or all that another pattern
// does.
bool ScopeCovers(
    const google::protobuf::RepeatedPtrField<std::string>& patterns,
    absl::string_view name);

// A token that the server knows, shared by all who use it. Thread-safe.
struct Grant {
  v1::Token token;  // The server's own has no id or name.
  std::string hash;
  bool is_anonymous = false;  // It is for those who bring no token.
  mutable std::atomic<bool> revoked = false;
  mutable std::atomic<int> calls = 0;  // In progress.
};

// Someone who has been let in. Each check gives Unauthenticated once the token
// is revoked or has expired, and PermissionDenied if it does not allow that.
struct Caller {
  absl::Status Check(v1::Role needed) const;

  // For a write that adds data. ResourceExhausted if the store is full.
  absl::Status CheckMayStore() const;

  // For what concerns every namespace.
  absl::Status CheckEverywhere(v1::Role needed) const;

  // Sets the namespace and the role there, or changes nothing. An empty name is
  // the token's own.
  absl::Status Enter(absl::string_view name);

  // The writer to record for one who calls themselves `writer`.
  std::string Signed(absl::string_view writer) const;

  std::string name_space;
  v1::Role role = v1::ROLE_NONE;
  std::string job;  // As the client names it, for statistics. May be empty.
  // A derived credential allows less than its token does.
  v1::Role highest_role = v1::ROLE_ADMIN;
  bool has_one_namespace = false;
  // Both are null when the server acts by itself.
  std::shared_ptr<const Grant> grant;
  const std::atomic<bool>* store_is_full = nullptr;
};

// The origin of a write that is made now. InvalidArgument for bad options.
absl::StatusOr<v1::Origin> MakeOrigin(const Caller& caller,
                                      const v1::WriteOptions& options);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_CALLER_H_
