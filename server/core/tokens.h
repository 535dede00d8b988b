#ifndef TUNEBANK_SERVER_CORE_TOKENS_H_
#define TUNEBANK_SERVER_CORE_TOKENS_H_

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/core/auth.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Stores tokens, and keeps the gatekeeper told. Thread-safe. admin.proto
// documents the requests.
class Tokens {
 public:
  // Both must outlive this.
  Tokens(Engine& engine, Gatekeeper& gatekeeper)
      : engine_(engine), gatekeeper_(gatekeeper) {}

  absl::StatusOr<v1::NewToken> Create(const Caller& caller,
                                      const v1::CreateTokenRequest& request);
  absl::StatusOr<v1::TokenList> List(
      const Caller& caller, const v1::ListTokensRequest& request) const;
  absl::StatusOr<v1::Token> Revoke(const Caller& caller,
                                   const v1::RevokeTokenRequest& request);

  // Gives the gatekeeper what is stored now.
  absl::Status Reload();

 private:
  Engine& engine_;
  Gatekeeper& gatekeeper_;
  absl::Mutex reloading_;  // So that an older list never follows a newer.
};

// InvalidArgument unless it is a namespace, or a prefix and "*".
absl::Status CheckNamespacePattern(absl::string_view pattern);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TOKENS_H_
