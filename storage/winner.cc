#include "storage/winner.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "proto/describe.h"
#include "proto/measurement.h"
#include "util/text.h"

namespace tunebank {
namespace {

// To improve on an offer, a time must be below this share of that offer's.
constexpr double kImprovement = 0.95;

bool MayWin(const EntryRecord& entry, const v1::Submission& each) {
  return each.revoked_by().empty() && !IsDistorted(each.measurement()) &&
         !HasFailed(entry, each.measurement().config());
}

// Whether an earlier offer of its priority has the same result.
bool IsKnown(const EntryRecord& entry, const v1::Submission& offer,
             const v1::Submission* left_out) {
  for (const v1::Submission& earlier : entry.offers()) {
    if (&earlier == &offer) break;
    if (&earlier != left_out && earlier.revoked_by().empty() &&
        earlier.origin().priority() == offer.origin().priority() &&
        SameResult(earlier.measurement(), offer.measurement()))
      return true;
  }
  return false;
}

bool TimesCanBeCompared(const v1::Measurement& a, const v1::Measurement& b) {
  return !(a.unstated_build() && b.unstated_build());
}

bool Improves(const v1::Measurement& later, const v1::Measurement& earlier) {
  return earlier.time_us() == 0 || !TimesCanBeCompared(later, earlier) ||
         (later.time_us() > 0 &&
          later.time_us() < earlier.time_us() * kImprovement);
}

// The best of the offers that come before `end`, which may be null.
const v1::Submission* BestBefore(const EntryRecord& entry,
                                 const v1::Submission* end,
                                 const v1::Submission* left_out) {
  const v1::Submission* best = nullptr;
  const v1::Submission* contender = nullptr;
  for (const v1::Submission& offer : entry.offers()) {
    if (&offer == end) break;
    const v1::Origin& origin = offer.origin();
    // Of a bundle's rows, only the best that may win contends.
    if (&offer == left_out || !MayWin(entry, offer) ||
        (contender != nullptr && !origin.bundle().empty() &&
         contender->origin().bundle() == origin.bundle()))
      continue;
    contender = &offer;
    if (best != nullptr && origin.priority() < best->origin().priority())
      continue;
    if (best == nullptr || origin.priority() > best->origin().priority() ||
        origin.mode() == v1::MODE_REPLACE ||
        (origin.mode() == v1::MODE_IMPROVE &&
         Improves(offer.measurement(), best->measurement()) &&
         !IsKnown(entry, offer, left_out)))
      best = &offer;
  }
  return best;
}

void ListFailed(EntryRecord& entry) {
  auto& failed = *entry.mutable_failed();
  for (const EntryRecord::Failure& each : entry.failures())
    failed.Add(each.config_hash());
  for (const v1::Submission& offer : entry.offers()) {
    if (!offer.revoked_by().empty()) continue;
    ForEachFailedConfig(offer.measurement(), [&](absl::string_view config) {
      failed.Add(ConfigHash(config));
    });
  }
  std::sort(failed.begin(), failed.end());
  failed.erase(std::unique(failed.begin(), failed.end()), failed.end());
}

std::string WhyItWon(const EntryRecord& entry, const v1::Submission& winner) {
  if (winner.pinned_by() != 0)
    return absl::StrCat("it is pinned, by act ", winner.pinned_by());
  const v1::Submission* beaten = BestBefore(entry, &winner, nullptr);
  if (beaten == nullptr) return "it is the first offer that may win";
  if (beaten->origin().priority() != winner.origin().priority())
    return absl::StrCat("it has the higher priority, ",
                        winner.origin().priority());
  if (winner.origin().mode() == v1::MODE_REPLACE)
    return "it was the last to be stored in replace mode";
  const v1::Measurement& earlier = beaten->measurement();
  if (!TimesCanBeCompared(winner.measurement(), earlier))
    return "it is the later of two library indexes whose builds are not stated";
  if (earlier.time_us() == 0)
    return "the winner before it, " + Quoted(earlier.config()) +
           ", was untimed";
  return absl::StrFormat(
      "it took %.1f%% less time than the winner before it, %s (%s)",
      100 * (1 - winner.measurement().time_us() / earlier.time_us()),
      Quoted(earlier.config()), DescribeResult(earlier));
}

std::string WhyItLost(const EntryRecord& entry, const v1::Submission& loser) {
  const v1::Submission& winner = *WinnerOf(entry);
  const double time = loser.measurement().time_us();
  const double best = winner.measurement().time_us();
  if (loser.superseded()) return "is not in its bundle's current version";
  if (!loser.revoked_by().empty())
    return absl::StrCat("is revoked, by act ", loser.revoked_by(0));
  if (HasFailed(entry, loser.measurement().config()))
    return "has failed, or was incorrect";
  if (IsDistorted(loser.measurement())) return "has a distorted time";
  if (winner.pinned_by() != 0) return "cannot beat a pin";
  if (loser.origin().priority() < winner.origin().priority())
    return absl::StrCat("has the lower priority, ", loser.origin().priority());
  if (loser.origin().mode() == v1::MODE_KEEP && !loser.won())
    return "came in keep mode, when there was a winner";
  if (time == 0) return "has no time";
  if (time >= best * kImprovement && best != 0) {
    return time < best
               ? absl::StrFormat("is faster by %.0f%% or less, which is noise",
                                 100 * (1 - kImprovement))
               : "is no faster";
  }
  return "was replaced, and a known result does not contend again";
}

}  // namespace

void Resolve(const Revocations& revocations, const KeyParts& key,
             EntryRecord& entry) {
  Unresolve(entry);
  revocations.ListConfigs(key, entry);
  if (!entry.revoked_configs().empty())
    entry.set_revoked_by(entry.revoked_configs().rbegin()->act());
  for (auto* submissions : {entry.mutable_offers(), entry.mutable_pins()}) {
    for (v1::Submission& each : *submissions) {
      for (const uint64_t act :
           revocations.Against(key, entry, each.measurement(), each.origin())) {
        each.add_revoked_by(act);
        entry.set_revoked_by(act);
      }
    }
  }
  ListFailed(entry);
  const v1::Submission* best = BestOffer(entry);
  for (int place = 0; place < entry.offers_size(); ++place) {
    if (&entry.offers(place) != best) continue;
    entry.set_winner(place + 1);
    entry.mutable_offers(place)->set_won(true);
  }
  // The newest pin that may win holds.
  int pin = entry.pins_size();
  while (pin > 0 && !MayWin(entry, entry.pins(pin - 1))) --pin;
  entry.set_pin(pin);
}

void Unresolve(EntryRecord& entry) {
  if (entry.revoked_by() != 0) {
    for (auto* submissions : {entry.mutable_offers(), entry.mutable_pins()}) {
      for (v1::Submission& each : *submissions) each.clear_revoked_by();
    }
  }
  entry.clear_winner();
  entry.clear_pin();
  entry.clear_failed();
  entry.clear_revoked_configs();
  entry.clear_revoked_by();
}

const v1::Submission* WinnerOf(const EntryRecord& entry) {
  if (entry.pin() != 0) return &entry.pins(static_cast<int>(entry.pin()) - 1);
  return entry.winner() == 0
             ? nullptr
             : &entry.offers(static_cast<int>(entry.winner()) - 1);
}

const v1::Submission* BestOffer(const EntryRecord& entry,
                                const v1::Submission* left_out) {
  return BestBefore(entry, nullptr, left_out);
}

bool HasFailed(const EntryRecord& entry, absl::string_view config) {
  return !entry.failed().empty() &&
         std::binary_search(entry.failed().begin(), entry.failed().end(),
                            ConfigHash(config));
}

bool IsRevoked(const EntryRecord& entry, absl::string_view config) {
  const auto& revoked = entry.revoked_configs();
  const uint64_t hash = revoked.empty() ? 0 : ConfigHash(config);
  return std::any_of(revoked.begin(), revoked.end(), [&](const auto& each) {
    return each.config_hash() == hash;
  });
}

std::vector<std::string> ExplainWinner(const EntryRecord& entry) {
  const v1::Submission* winner = WinnerOf(entry);
  if (winner == nullptr) return {};
  std::vector<std::string> reasons = {WhyItWon(entry, *winner)};
  const v1::Measurement& best = winner->measurement();
  for (const auto* others : {&entry.offers(), &entry.history()}) {
    for (auto other = others->rbegin(); other != others->rend(); ++other) {
      const v1::Measurement& its = other->measurement();
      const bool looks_better =
          its.time_us() > 0 &&
          (best.time_us() == 0 || its.time_us() < best.time_us());
      if (its.config() != best.config() &&
          (looks_better || other->sequence() > winner->sequence())) {
        reasons.push_back(absl::StrCat(Quoted(its.config()), " (",
                                       DescribeResult(its), ") ",
                                       WhyItLost(entry, *other)));
      }
    }
  }
  return reasons;
}

}  // namespace tunebank
