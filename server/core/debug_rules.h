#ifndef TUNEBANK_SERVER_CORE_DEBUG_RULES_H_
#define TUNEBANK_SERVER_CORE_DEBUG_RULES_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/core/caller.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// The rules that raise tracing on clients. A namespace's are one record.
// Thread-safe. trace.proto documents the requests.
class DebugRules {
 public:
  // `engine` must outlive this.
  explicit DebugRules(Engine& engine) : engine_(engine) {}

  // The rule that Add would store, or its error.
  static absl::StatusOr<v1::DebugRule> Draft(
      const Caller& caller, const v1::AddDebugRuleRequest& request,
      absl::Time now);

  absl::StatusOr<v1::DebugRule> Add(const Caller& caller,
                                    const v1::AddDebugRuleRequest& request,
                                    absl::Time now);

  absl::StatusOr<v1::DebugRules> Remove(
      const Caller& caller, const v1::RemoveDebugRulesRequest& request,
      absl::Time now);

  // Oldest first, so that a later rule's value overrides an earlier one's.
  absl::StatusOr<v1::DebugRules> List(const Caller& caller,
                                      const v1::ListDebugRulesRequest& request,
                                      absl::Time now) const;

 private:
  // Lets `edit` change the rules that have not expired.
  absl::Status Edit(const Caller& caller, absl::Time now,
                    absl::FunctionRef<absl::Status(v1::DebugRules&)> edit);

  Engine& engine_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_DEBUG_RULES_H_
