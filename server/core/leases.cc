#include "server/core/leases.h"

#include "proto/limits.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "server/core/results.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/hash.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<v1::LeaseResponse> Leases::Handle(
    const Caller& caller, const v1::LeaseRequest& request, absl::Time now) {
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(request.key()), request.environment()));
  if (request.holder().empty()) return BadInput("a lease needs a holder");
  RETURN_IF_ERROR(CheckLine("holder", request.holder(), limits::kNameBytes));
  Digest digest;
  digest.Add(absl::StrCat(caller.name_space, kSeparator,
                          selector.key().encoded(), kSeparator,
                          selector.environment().id()));
  const std::string entry = digest.Hex();
  v1::LeaseResponse response;
  if (request.release()) {
    if (caller.role >= v1::ROLE_WRITE)
      RETURN_IF_ERROR(claims_.Release(entry, request.holder()));
    return response;
  }

  // One who cannot store a result must not make others wait for it.
  const bool may_hold = caller.CheckMayStore().ok();
  ASSIGN_OR_RETURN(*response.mutable_answer(),
                   ReadAnswer(reader_, caller, selector, Fallback::kRefuse));
  if (IsHit(response.answer())) return response;
  bool granted = false;
  if (may_hold) {
    ASSIGN_OR_RETURN(granted, claims_.Acquire(entry, request.holder(), now));
  } else {
    ASSIGN_OR_RETURN(const std::string holder, claims_.HolderOf(entry, now));
    granted = holder.empty();
  }
  if (!granted) return response;
  // Again, so that a result stored just before a release is seen.
  ASSIGN_OR_RETURN(*response.mutable_answer(),
                   ReadAnswer(reader_, caller, selector, Fallback::kRefuse));
  if (IsHit(response.answer())) {
    if (may_hold) RETURN_IF_ERROR(claims_.Release(entry, request.holder()));
  } else {
    response.set_granted(true);
    response.set_renew_within_ms(
        absl::ToInt64Milliseconds(Claims::kLifetime / 4));
  }
  if (response.granted() && !request.host().empty()) {
    v1::ListDebugRulesRequest asked;
    asked.mutable_client()->set_arch(request.key().arch());
    asked.mutable_client()->set_host(request.host());
    asked.mutable_client()->set_kernel(request.key().kernel());
    ASSIGN_OR_RETURN(const v1::DebugRules found,
                     rules_.List(caller, asked, now));
    for (const v1::DebugRule& rule : found.rules())
      response.mutable_switches()->MergeFrom(rule.switches());
  }
  return response;
}

}  // namespace tunebank
