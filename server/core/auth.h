#ifndef TUNEBANK_SERVER_CORE_AUTH_H_
#define TUNEBANK_SERVER_CORE_AUTH_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tunebank {

// Someone who has been let in.
struct Caller {
  // PermissionDenied for a reader.
  absl::Status CheckMayWrite() const;

  std::string name_space;
  bool may_write = false;
  std::string job;  // As the client names it, for statistics. May be empty.
};

// Decides who gets in, for every door. Immutable, so thread-safe.
class Gatekeeper {
 public:
  // A pass stands in for the token where the token must not go: in a link or a
  // cookie. It opens the web pages of one namespace, until it expires.
  enum class Pass { kLink, kSession };
  static absl::Duration LifetimeOf(Pass kind);

  explicit Gatekeeper(std::string token);

  // A second token, which only reads. It follows from the first.
  const std::string& read_token() const { return read_token_; }

  // `authorization` is "Bearer TOKEN"; an empty `name_space` is the default.
  // Unauthenticated for a bad token, InvalidArgument for a bad namespace.
  absl::StatusOr<Caller> Admit(absl::string_view authorization,
                               absl::string_view name_space) const;

  // The same, for a bare token.
  absl::StatusOr<Caller> AdmitToken(absl::string_view token,
                                    absl::string_view name_space) const;

  // The result is safe in a URL and in a cookie.
  std::string IssuePass(Pass kind, const Caller& caller, absl::Time now) const;

  // Unauthenticated if the pass is forged, of another kind, or expired.
  absl::StatusOr<Caller> AdmitPass(Pass kind, absl::string_view pass,
                                   absl::Time now) const;

  // What a session's forms carry, and another site cannot know.
  std::string FormSealOf(absl::string_view session) const;
  bool IsFormSeal(absl::string_view seal, absl::string_view session) const;

 private:
  std::string Sign(Pass kind, absl::string_view claims) const;
  std::string Mac(absl::string_view message) const;

  const std::string token_;
  const std::string read_token_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_AUTH_H_
