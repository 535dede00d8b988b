#include "server/core/offers.h"

#include <algorithm>
#include <utility>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "storage/winner.h"

namespace tunebank {
namespace {

bool IsDirect(const v1::Submission& offer) {
  return offer.origin().bundle().empty();
}

// Whether the offers hold all that a write says. A second writer of the same
// result is news, because it outlasts a revocation of the first.
bool IsOnOffer(const EntryRecord& entry, const v1::Measurement& measurement,
               const v1::Origin& origin) {
  const auto same = [](const v1::Candidate& a, const v1::Candidate& b) {
    return a.SerializeAsString() == b.SerializeAsString();
  };
  const auto& candidates = measurement.candidates();
  return std::any_of(
      entry.offers().begin(), entry.offers().end(),
      [&](const v1::Submission& offer) {
        if (!IsDirect(offer)) return false;
        if (!origin.id().empty() && offer.origin().id() == origin.id())
          return true;
        const auto& known = offer.measurement().candidates();
        return origin.mode() != v1::MODE_REPLACE &&
               offer.revoked_by().empty() &&
               offer.origin().writer() == origin.writer() &&
               SameResult(offer.measurement(), measurement) &&
               (candidates.empty() ||
                std::equal(known.begin(), known.end(), candidates.begin(),
                           candidates.end(), same));
      });
}

// Old losers go first, because past winners are what the entry falls back on;
// and then those whose writer has won since, so that one writer's flood cannot
// wash out the others'.
int WorthOf(const v1::Submission& offer, const EntryRecord& entry) {
  if (&offer == &*entry.offers().rbegin()) return 2;
  if (!offer.won()) return 0;
  const bool has_won_since =
      std::any_of(entry.offers().begin(), entry.offers().end(),
                  [&](const v1::Submission& later) {
                    return later.won() && later.sequence() > offer.sequence() &&
                           later.origin().writer() == offer.origin().writer();
                  });
  return has_won_since ? 1 : 2;
}

// Returns whether there was one that the winner does not depend on.
bool DropDirectOffer(EntryRecord& entry) {
  auto& offers = *entry.mutable_offers();
  const v1::Submission* best = BestOffer(entry);
  auto dropped = offers.end();
  for (auto offer = offers.begin(); offer != offers.end(); ++offer) {
    if (IsDirect(*offer) &&
        (dropped == offers.end() ||
         WorthOf(*offer, entry) < WorthOf(*dropped, entry)) &&
        BestOffer(entry, &*offer) == best)
      dropped = offer;
  }
  if (dropped == offers.end()) return false;
  ForEachFailedConfig(dropped->measurement(), [&](absl::string_view config) {
    const uint64_t hash = ConfigHash(config);
    const auto is_noted = [&](const EntryRecord::Failure& each) {
      return each.config_hash() == hash && each.bundle().empty();
    };
    if (dropped->revoked_by().empty() &&
        std::none_of(entry.failures().begin(), entry.failures().end(),
                     is_noted))
      entry.add_failures()->set_config_hash(hash);
  });
  offers.erase(dropped);
  return true;
}

}  // namespace

std::optional<std::string> ServedConfig(const EntryRecord& entry) {
  const v1::Submission* winner = WinnerOf(entry);
  if (winner == nullptr) return std::nullopt;
  return winner->measurement().config();
}

v1::Verdict VerdictOn(const v1::Measurement& row, bool is_best,
                      const std::optional<std::string>& old_config,
                      const EntryRecord& entry) {
  const std::string& config = row.config();
  if (HasFailed(entry, config) || IsRevoked(entry, config))
    return v1::VERDICT_REJECTED;
  const v1::Submission* winner = WinnerOf(entry);
  if (winner == nullptr || config != winner->measurement().config())
    return v1::VERDICT_OUTRANKED;
  if (!is_best || config == old_config) return v1::VERDICT_UNCHANGED;
  return old_config.has_value() ? v1::VERDICT_REPLACED : v1::VERDICT_ADDED;
}

bool OfferDirectly(const Environment& environment,
                   const v1::Measurement& measurement, v1::Origin origin,
                   const Resolver& resolve, KeyRecord& record) {
  EntryRecord& entry = FindOrAddEntry(record, environment);
  const bool requires_more =
      AddRequirements(environment.proto(), *entry.mutable_environment());
  if (IsOnOffer(entry, measurement, origin)) return requires_more;
  origin.set_last_act(resolve.revocations.last_act());
  v1::Submission& offer = *entry.add_offers();
  *offer.mutable_measurement() = measurement;
  *offer.mutable_origin() = std::move(origin);
  offer.set_sequence(record.version());
  resolve(entry);
  Trim(resolve, entry);
  return true;
}

void Trim(const Resolver& resolve, EntryRecord& entry) {
  auto& history = *entry.mutable_history();
  const int excess =
      history.size() - limits::kHistory +
      static_cast<int>(std::count_if(entry.offers().begin(),
                                     entry.offers().end(), IsDirect));
  if (excess <= 0) return;
  const int forgotten = std::min(excess, history.size());
  history.DeleteSubrange(0, forgotten);
  for (int i = forgotten; i < excess && DropDirectOffer(entry); ++i)
    resolve(entry);
}

void DropEmptyEntries(KeyRecord& record) {
  auto& entries = *record.mutable_entries();
  entries.erase(std::remove_if(entries.begin(), entries.end(),
                               [](const EntryRecord& entry) {
                                 return entry.offers().empty() &&
                                        entry.pins().empty() &&
                                        entry.revocations().empty() &&
                                        !entry.owns_traces();
                               }),
                entries.end());
}

void RevokeConfig(uint64_t act, const std::string& config, EntryRecord& entry) {
  EntryRecord::RevokedConfig& revoked = *entry.add_revocations();
  revoked.set_act(act);
  revoked.set_config_hash(ConfigHash(config));
  revoked.set_config(config);
}

void ClearResults(EntryRecord& entry) {
  EntryRecord kept;
  *kept.mutable_environment() = entry.environment();
  *kept.mutable_revocations() = entry.revocations();
  entry = std::move(kept);
}

}  // namespace tunebank
