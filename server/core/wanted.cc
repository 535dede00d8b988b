#include "server/core/wanted.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/arch.h"
#include "proto/entry_filter.h"
#include "proto/limits.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

bool FitsFilter(const EntryFilter& filter, const v1::Wanted& wanted) {
  const KeyParts key = KeyParts::Of(wanted.key());
  return filter.MayMatch(key) && filter.Matches(key, wanted.environment());
}

}  // namespace

absl::Status Wanted::List(const Caller& caller,
                          const v1::ListWantedRequest& request,
                          ReplySink<v1::WantedList> send) {
  v1::WantedList message;
  size_t bytes = 0;
  uint64_t count = 0;
  const auto add = [&](v1::Wanted& wanted) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const bool is_tuned, IsTuned(caller, wanted));
    if (is_tuned) return true;
    bytes += wanted.ByteSizeLong();
    *message.add_wanted() = std::move(wanted);
    if (bytes >= limits::kPieceBytes) {
      RETURN_IF_ERROR(send(std::exchange(message, {})));
      bytes = 0;
    }
    return ++count != request.limit();
  };
  RETURN_IF_ERROR(request.has_covered_by()
                      ? ForEachUncovered(caller, request, add)
                      : ForEachInDemand(caller, request.filter(), add));
  return send(message);
}

absl::StatusOr<v1::EditWantedResponse> Wanted::Edit(
    const Caller& caller, const v1::EditWantedRequest& request) {
  RETURN_IF_ERROR(request.has_forget() ? caller.Check(v1::ROLE_ADMIN)
                                       : caller.CheckMayStore());
  std::vector<Selector> selectors;
  for (const v1::Wanted& wanted : request.add()) {
    absl::StatusOr<Selector> selector =
        Selector::Create(KeyParts::Of(wanted.key()), wanted.environment());
    RETURN_IF_ERROR(
        At(absl::StrCat("shape ", selectors.size() + 1), selector.status()));
    selectors.push_back(*std::move(selector));
  }
  v1::EditWantedResponse response;
  if (request.has_forget()) {
    ASSIGN_OR_RETURN(const EntryFilter filter,
                     EntryFilter::Create(request.forget()));
    usage_.Drain();
    demand_.Store();
    ASSIGN_OR_RETURN(
        const uint64_t forgotten,
        demand_.Forget(caller.name_space, [&](const v1::Wanted& each) {
          return FitsFilter(filter, each);
        }));
    response.set_forgotten(forgotten);
  }
  ASSIGN_OR_RETURN(const uint64_t added,
                   demand_.AddListed(caller.name_space, selectors));
  response.set_added(added);
  return response;
}

absl::Status Wanted::ForEachInDemand(const Caller& caller,
                                     const v1::EntryFilter& stated,
                                     Visitor visit) {
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  usage_.Drain();
  demand_.Store();
  ASSIGN_OR_RETURN(std::vector<v1::Wanted> found,
                   demand_.Read(caller.name_space, [&](const v1::Wanted& each) {
                     return FitsFilter(filter, each);
                   }));
  for (v1::Wanted& wanted : found) {
    ASSIGN_OR_RETURN(const bool more, visit(wanted));
    if (!more) break;
  }
  return absl::OkStatus();
}

absl::Status Wanted::ForEachUncovered(const Caller& caller,
                                      const v1::ListWantedRequest& request,
                                      Visitor visit) {
  const v1::EntryFilter& target = request.filter();
  if (target.arch().empty())
    return BadInput(
        "coverage needs the arch that may lack results; pass --arch");
  v1::Environment environment;
  environment.set_device(target.device());
  environment.set_compute_units(target.compute_units());
  *environment.mutable_facts() = target.facts();
  v1::EntryFilter stated = request.covered_by();
  stated.set_producer(target.producer());
  stated.set_kernel(target.kernel());
  stated.set_signature(target.signature());
  ASSIGN_OR_RETURN(const EntryFilter source, EntryFilter::Create(stated));

  std::string last_key;  // A shape's archs and environments are adjacent.
  return entries_.Scan(
      caller.name_space, source.KeyPrefix(), "",
      [&](absl::string_view /*position*/, const KeyParts& key,
          EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
        if (!source.MayMatch(key) || key.arch == kUnknownArch) return true;
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        const auto covers = [&](const EntryRecord& entry) {
          return WinnerOf(entry) != nullptr &&
                 source.Matches(key, entry.environment());
        };
        if (std::none_of(record.entries().begin(), record.entries().end(),
                         covers))
          return true;
        ASSIGN_OR_RETURN(const Selector selector,
                         Selector::Create({key.producer, key.kernel,
                                           key.signature, target.arch()},
                                          environment));
        if (std::exchange(last_key, selector.key().encoded()) ==
            selector.key().encoded())
          return true;
        v1::Wanted wanted;
        selector.AddTo(wanted);
        return visit(wanted);
      });
}

absl::StatusOr<bool> Wanted::IsTuned(const Caller& caller,
                                     const v1::Wanted& wanted) {
  const auto environment = Environment::FromCanonical(wanted.environment());
  bool is_tuned = false;
  RETURN_IF_ERROR(entries_.FindWinners(
      caller.name_space, {KeyParts::Of(wanted.key()).Encoded()},
      [&](size_t /*index*/, absl::Span<const Offer> offers) {
        // A list of shapes states few facts, so any result that may be for it
        // will do. A lookup that missed must hit.
        is_tuned =
            wanted.misses() != 0
                ? IsHit(AnswerFrom(offers, environment, Fallback::kRefuse))
                : std::any_of(
                      offers.begin(), offers.end(), [&](const Offer& offer) {
                        return !offer.config.empty() &&
                               !Contradicts(*offer.environment, environment);
                      });
      }));
  return is_tuned;
}

}  // namespace tunebank
