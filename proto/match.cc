#include "proto/match.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/measurement.h"

namespace tunebank {
namespace {

// How a stored environment stands to a request's.
struct Comparison {
  int agreements = 0;
  int contradictions = 0;
  int unmet_requirements = 0;
  // Both sides describe their hardware, but in ways that cannot be compared.
  bool unrelated_hardware = false;
  bool other_toolchain = false;
  bool other_hardware = false;  // That, or it differs.
  // Of two different devices' names, as in "NVIDIA H200" and "NVIDIA H200 NVL".
  int shared_words = 0;

  // Greater is closer. Only offers with no objection at all are compatible.
  auto Closeness() const {
    return std::tuple(-unmet_requirements,
                      -contradictions - (unrelated_hardware ? 1 : 0),
                      agreements, shared_words);
  }
  bool IsCompatible() const {
    return contradictions == 0 && unmet_requirements == 0 &&
           !unrelated_hardware;
  }
  // For one that is not compatible.
  v1::MissReason Reason() const {
    return other_hardware           ? v1::REASON_HARDWARE
           : unmet_requirements > 0 ? v1::REASON_REQUIRED
                                    : v1::REASON_TOOLCHAIN;
  }
};

// 3.6 agrees with 3.6.0, but not with 3.60.
bool VersionsAgree(absl::string_view a, absl::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return absl::StartsWith(b, a) && (a.size() == b.size() || b[a.size()] == '.');
}

int LeadingWordsInCommon(absl::string_view a, absl::string_view b) {
  const auto ours = absl::StrSplit(a, ' ');
  const auto theirs = absl::StrSplit(b, ' ');
  return static_cast<int>(std::distance(
      ours.begin(),
      std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end())
          .first));
}

// Compares two environments and, if given an answer, explains itself there.
class Comparer {
 public:
  explicit Comparer(v1::Answer* explanation = nullptr)
      : explanation_(explanation) {}

  Comparison Run(const Environment& stored, const Environment& wanted) && {
    CompareHardware(stored, wanted);
    const int of_hardware = result_.contradictions;
    // Both lists are sorted by name.
    const auto& ours = stored.proto().facts();
    const auto& theirs = wanted.proto().facts();
    auto asked = theirs.begin();
    for (const v1::Fact& fact : ours) {
      for (; asked != theirs.end() && asked->name() < fact.name(); ++asked) {
        Unchecked(asked->name());
      }
      const bool stated = asked != theirs.end() && asked->name() == fact.name();
      CompareFact(fact, stated ? (asked++)->value() : absl::string_view());
    }
    for (; asked != theirs.end(); ++asked) Unchecked(asked->name());
    result_.other_toolchain = result_.contradictions > of_hardware;
    return result_;
  }

 private:
  void CompareHardware(const Environment& stored, const Environment& wanted) {
    const std::string& our_device = stored.proto().device();
    const std::string& their_device = wanted.proto().device();
    const uint32_t our_units = stored.effective_units();
    const uint32_t their_units = wanted.effective_units();
    const bool both_devices = !our_device.empty() && !their_device.empty();
    const bool both_units = our_units != 0 && their_units != 0;

    if (both_devices) {
      Compared("device", our_device, their_device, our_device == their_device);
      if (our_device != their_device)
        result_.shared_words = LeadingWordsInCommon(our_device, their_device);
    } else if (our_device != their_device) {
      Unchecked("device");
    }
    if (both_units) {
      Compared("units", our_units, their_units, our_units == their_units);
    } else if (our_units != their_units) {
      Unchecked("units");
    }
    if (!both_devices && !both_units &&
        (!our_device.empty() || our_units != 0) &&
        (!their_device.empty() || their_units != 0)) {
      result_.unrelated_hardware = true;
      Differs("hardware: one side states only a device, the other only units");
    }
    result_.other_hardware = !result_.IsCompatible();
  }

  void CompareFact(const v1::Fact& stored, absl::string_view wanted) {
    if (stored.required() && stored.value() != wanted) {
      ++result_.unmet_requirements;
      if (!wanted.empty()) ++result_.contradictions;
      Differs(stored.name(), ": stored ", stored.value(), " (required), asked ",
              wanted.empty() ? "nothing" : wanted);
    } else if (wanted.empty()) {
      Unchecked(stored.name());
    } else {
      Compared(stored.name(), stored.value(), wanted,
               VersionsAgree(stored.value(), wanted));
    }
  }

  template <typename Stored, typename Wanted>
  void Compared(absl::string_view name, const Stored& stored,
                const Wanted& wanted, bool agree) {
    ++(agree ? result_.agreements : result_.contradictions);
    if (!agree) Differs(name, ": stored ", stored, ", asked ", wanted);
  }

  template <typename... Pieces>
  void Differs(const Pieces&... pieces) {
    if (explanation_ != nullptr) {
      explanation_->add_differences(absl::StrCat(pieces...));
    }
  }

  void Unchecked(absl::string_view name) {
    if (explanation_ != nullptr) {
      explanation_->add_unchecked(name.data(), name.size());
    }
  }

  v1::Answer* explanation_;
  Comparison result_;
};

std::string DescribeOffer(const Offer& offer) {
  const std::string text = Describe(offer.environment->proto());
  return absl::StrCat("[", text.empty() ? "any environment" : text, "]");
}

const Offer* MatchWinners(absl::Span<const Offer> offers,
                          const Environment& wanted, Fallback fallback,
                          v1::Answer& answer) {
  absl::Span<const uint64_t> barred;
  for (const Offer& offer : offers) {
    if (offer.environment->id() != wanted.id()) continue;
    barred = offer.barred;
    if (offer.config.empty()) break;
    answer.set_match(v1::MATCH_EXACT);
    return &offer;
  }

  const Offer* closest = nullptr;
  const Offer* rival = nullptr;  // As close, but with another config.
  Comparison best;
  for (const Offer& offer : offers) {
    if (offer.config.empty()) continue;
    if (!barred.empty() && std::binary_search(barred.begin(), barred.end(),
                                              ConfigHash(offer.config))) {
      if (answer.differences().empty())
        answer.add_differences(
            absl::StrCat("the config of ", DescribeOffer(offer),
                         " has failed, or is revoked, here"));
      continue;
    }
    const Comparison comparison = Comparer().Run(*offer.environment, wanted);
    if (closest == nullptr || comparison.Closeness() > best.Closeness()) {
      std::tie(closest, rival, best) = std::tuple(&offer, nullptr, comparison);
    } else if (comparison.Closeness() == best.Closeness() &&
               offer.config != closest->config) {
      rival = &offer;
    }
  }
  if (closest == nullptr) {
    answer.set_reason(barred.empty() ? v1::REASON_UNTUNED : v1::REASON_FAILED);
    return nullptr;
  }
  answer.clear_differences();

  if (best.IsCompatible() && rival != nullptr) {
    answer.set_match(v1::MATCH_AMBIGUOUS);
    answer.set_reason(v1::REASON_AMBIGUOUS);
    answer.add_differences(absl::StrCat(
        DescribeOffer(*closest), " and ", DescribeOffer(*rival),
        " fit equally and have different configs; state more facts"));
    return nullptr;
  }
  if (best.IsCompatible()) {
    answer.set_match(v1::MATCH_COMPATIBLE);
  } else if (fallback == Fallback::kAllow && best.unmet_requirements == 0) {
    answer.set_match(v1::MATCH_FALLBACK);
  }
  Comparer(&answer).Run(*closest->environment, wanted);
  if (IsHit(answer)) return closest;
  answer.clear_unchecked();
  answer.set_reason(best.Reason());
  return nullptr;
}

void AddRevokedConfigs(const Offer& offer, v1::Answer& answer) {
  if (offer.revoked_configs == nullptr) return;
  for (const std::string& config : *offer.revoked_configs)
    answer.add_revoked_configs(config);
}

}  // namespace

const Offer* Match(absl::Span<const Offer> offers, const Environment& wanted,
                   Fallback fallback, v1::Answer& answer) {
  if (const Offer* hit = MatchWinners(offers, wanted, fallback, answer)) {
    AddRevokedConfigs(*hit, answer);
    return hit;
  }
  for (const Offer& offer : offers) {
    if (!(offer.revoked || offer.revoked_configs != nullptr) ||
        !Comparer().Run(*offer.environment, wanted).IsCompatible())
      continue;
    AddRevokedConfigs(offer, answer);
    if (offer.revoked && answer.match() == v1::MATCH_MISS) {
      answer.set_reason(v1::REASON_REVOKED);
      answer.clear_differences();
      answer.add_differences(absl::StrCat(
          "the results of ", DescribeOffer(offer), " are revoked"));
    }
  }
  return nullptr;
}

v1::Answer AnswerFrom(absl::Span<const Offer> offers, const Environment& wanted,
                      Fallback fallback) {
  v1::Answer answer;
  if (const Offer* offer = Match(offers, wanted, fallback, answer)) {
    answer.set_config(offer->config.data(), offer->config.size());
    answer.set_time_us(offer->time_us);
  }
  return answer;
}

Fit FitOf(const Environment& stored, const Environment& wanted) {
  v1::Answer explanation;
  const Comparison comparison = Comparer(&explanation).Run(stored, wanted);
  return {!comparison.other_hardware,
          !comparison.other_toolchain,
          comparison.unmet_requirements == 0,
          {explanation.differences().begin(), explanation.differences().end()}};
}

bool Agree(const Environment& stored, const Environment& wanted) {
  const Comparison comparison = Comparer().Run(stored, wanted);
  return comparison.contradictions == 0 && !comparison.unrelated_hardware;
}

bool Contradicts(const Environment& stored, const Environment& wanted) {
  return Comparer().Run(stored, wanted).contradictions > 0;
}

}  // namespace tunebank
