#ifndef TUNEBANK_SERVER_CORE_AUTH_H_
#define TUNEBANK_SERVER_CORE_AUTH_H_

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/core/caller.h"
#include "storage/records.pb.h"

namespace tunebank {

struct AccessOptions {
  std::string token;  // The server's own: an admin's, in every namespace.
  // What one who sends no token may do, and where.
  v1::Role anonymous_role = v1::ROLE_NONE;
  std::vector<std::string> anonymous_namespaces = {"default"};
};

// Makes a new token's id, secret and hash. Returns the secret.
std::string MintToken(TokenRecord& record);

// Decides who gets in, for every door. Thread-safe. Errors are Unauthenticated
// for a bad token or pass, InvalidArgument for a bad namespace, and
// PermissionDenied for one that is not the token's.
class Gatekeeper {
 public:
  // A pass stands in for the token where the token must not go: in a link or a
  // cookie. It opens the web pages of one namespace, until it or its token
  // expires.
  enum class Pass { kLink, kSession };
  static absl::Duration LifetimeOf(Pass kind);

  explicit Gatekeeper(const AccessOptions& options);

  // These are all the tokens from now on, but the server's own. Callers who use
  // another fail their next check.
  void SetTokens(const std::vector<TokenRecord>& records);

  // While it is, nobody may store.
  void set_store_is_full(bool full) { store_is_full_ = full; }
  bool store_is_full() const { return store_is_full_; }

  // `authorization` is "Bearer TOKEN", or empty.
  absl::StatusOr<Caller> Admit(absl::string_view authorization,
                               absl::string_view name_space) const;

  // The same, for a bare token.
  absl::StatusOr<Caller> AdmitToken(absl::string_view token,
                                    absl::string_view name_space) const;

  // The same, for the Redis endpoint, which takes Redis passwords too.
  absl::StatusOr<Caller> AdmitToRedis(absl::string_view password,
                                      absl::string_view name_space) const;

  // A password for the Redis endpoint alone, in the caller's namespace alone.
  // It has the caller's role up to `most`, which is read or write, and ends
  // with the caller's token. Empty for an anonymous caller.
  std::string RedisPasswordOf(const Caller& caller, v1::Role most) const;

  // A token that reads what the caller's does, and ends with it.
  std::string ReadTokenOf(const Caller& caller) const;

  // The result is safe in a URL and in a cookie.
  std::string IssuePass(Pass kind, const Caller& caller, absl::Time now) const;
  absl::StatusOr<Caller> AdmitPass(Pass kind, absl::string_view pass,
                                   absl::Time now) const;

  // What a session's forms carry, and another site cannot know.
  std::string FormSealOf(absl::string_view session) const;
  bool IsFormSeal(absl::string_view seal, absl::string_view session) const;

 private:
  std::shared_ptr<const Grant> Find(absl::string_view id) const;
  absl::StatusOr<Caller> LetIn(std::shared_ptr<const Grant> grant,
                               v1::Role most,
                               absl::string_view name_space) const;
  std::string ReadTokenOf(const Grant& grant) const;
  std::string RedisPasswordOf(const Grant& grant, absl::string_view name_space,
                              v1::Role role) const;
  // A token of `prefix` that only this server can make for that `purpose`.
  std::string Derive(absl::string_view prefix, absl::string_view purpose,
                     const Grant& grant) const;
  std::string Sign(Pass kind, absl::string_view claims) const;
  std::string Mac(absl::string_view message) const;

  const std::string key_;
  std::shared_ptr<const Grant> own_;
  std::shared_ptr<const Grant> anonymous_;  // May be null.
  std::atomic<bool> store_is_full_ = false;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<const Grant>> grants_
      ABSL_GUARDED_BY(mutex_);  // By id.
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_AUTH_H_
