#include "server/core/leases.h"

#include "proto/limits.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/hash.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Past this many, clients tune without a lease.
constexpr size_t kMaxLeases = 1'000'000;

}  // namespace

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
    Release(entry, request.holder());
    return response;
  }

  // In this order, so that a result stored just before a release is seen. One
  // who cannot store a result must not make others wait for it.
  const bool granted =
      Acquire(entry, request.holder(), caller.CheckMayStore().ok(), now);
  RETURN_IF_ERROR(entries_.FindWinners(
      caller.name_space, {selector.key().encoded()},
      [&](size_t /*index*/, absl::Span<const Offer> winners) {
        *response.mutable_answer() =
            AnswerFrom(winners, selector.environment(), Fallback::kRefuse);
      }));
  if (IsHit(response.answer())) {
    Release(entry, request.holder());
  } else if (granted) {
    response.set_granted(true);
    response.set_renew_within_ms(absl::ToInt64Milliseconds(kLifetime / 4));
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

bool Leases::Acquire(const std::string& entry, const std::string& holder,
                     bool keep, absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  if (now >= next_sweep_) {
    absl::erase_if(leases_, [now](const auto& lease) {
      return lease.second.expiry <= now;
    });
    next_sweep_ = now + kLifetime;
  }
  const auto held = leases_.find(entry);
  if (held != leases_.end() && held->second.holder != holder &&
      now < held->second.expiry) {
    return false;
  }
  if (keep && leases_.size() < kMaxLeases)
    leases_[entry] = {holder, now + kLifetime};
  return true;
}

void Leases::Release(const std::string& entry, const std::string& holder) {
  const absl::MutexLock lock(&mutex_);
  const auto held = leases_.find(entry);
  if (held != leases_.end() && held->second.holder == holder)
    leases_.erase(held);
}

}  // namespace tunebank
