#include "server/core/suggest.h"

#include <re2/re2.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "proto/measurement.h"
#include "server/core/neighbours.h"
#include "storage/winner.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr size_t kVotingKeys = 1000;
constexpr uint32_t kDefaultSuggestions = 8;
constexpr uint32_t kMaxSuggestions = 100;

// docs/misses.md says how this was chosen.
double VoteAt(double distance) { return std::pow(1 + distance / 2, -6); }

// What matters most in a config: its tile sizes or its kernel's name, if it is
// a JSON object that has such fields; else all of it.
std::string CoreOf(const std::string& config) {
  static const RE2 kCoreField("(?i)block|tile|kernelname|libtype|algo");
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object object;
  std::string core;
  if (parser.parse(config).get(object) == simdjson::SUCCESS) {
    for (const auto [name, value] : object) {
      if (RE2::PartialMatch(re2::StringPiece(name.data(), name.size()),
                            kCoreField)) {
        absl::StrAppend(&core, std::string(name), simdjson::minify(value), ",");
      }
    }
  }
  return core.empty() ? config : core;
}

// Whether a config is an index into some library's kernels, or names a kernel
// that was built for one arch.
bool IsOpaque(const NearEntry& near, const std::string& config) {
  static const RE2 kOpaque(R"("solidx": ?"?-?[1-9]|"kernelId"|gfx\d|sm_?\d\d)",
                           RE2::Latin1);
  const auto& facts = near.record.environment().facts();
  return std::any_of(facts.begin(), facts.end(),
                     [](const v1::Fact& fact) { return fact.required(); }) ||
         RE2::PartialMatch(config, kOpaque);
}

// The configs that have failed or were revoked on the hardware asked about.
class KnownFailures {
 public:
  KnownFailures(const std::vector<NearEntry>& neighbours,
                const Selector& wanted) {
    for (const NearEntry& near : neighbours) {
      if (KeyParts::Decode(near.key).arch != wanted.key().parts().arch ||
          !near.fit.same_hardware)
        continue;
      auto& failed = near.key == wanted.key().encoded() ? here_ : nearby_;
      failed.insert(near.record.failed().begin(), near.record.failed().end());
      for (const auto& revoked : near.record.revoked_configs())
        failed.insert(revoked.config_hash());
      if (const v1::Submission* winner = WinnerOf(near.record))
        winning_.insert(ConfigHash(winner->measurement().config()));
    }
  }

  // One that fails for some shapes and wins others may do for this.
  bool Has(const std::string& config) const {
    const uint64_t hash = ConfigHash(config);
    return here_.contains(hash) ||
           (nearby_.contains(hash) && !winning_.contains(hash));
  }

 private:
  absl::flat_hash_set<uint64_t> here_;
  absl::flat_hash_set<uint64_t> nearby_;
  absl::flat_hash_set<uint64_t> winning_;
};

struct Contender {
  const NearEntry* source = nullptr;  // The nearest that it wins.
  double votes = 0;
  double core_votes = 0;
  int place_in_core = 0;
};

std::vector<Contender> CountVotes(const std::vector<NearEntry>& neighbours,
                                  const Selector& wanted) {
  const KnownFailures failures(neighbours, wanted);
  std::map<std::string, Contender> by_config;
  for (const NearEntry& near : neighbours) {
    const v1::Submission* winner = WinnerOf(near.record);
    if (winner == nullptr || !near.fit.meets_requirements) continue;
    const std::string& config = winner->measurement().config();
    const bool same_build =
        near.fit.same_toolchain &&
        KeyParts::Decode(near.key).arch == wanted.key().parts().arch;
    if ((!same_build && IsOpaque(near, config)) || failures.Has(config))
      continue;
    by_config.try_emplace(config, Contender{&near}).first->second.votes +=
        VoteAt(near.distance);
  }

  std::map<std::string, std::vector<Contender>> by_core;
  for (const auto& [config, contender] : by_config)
    by_core[CoreOf(config)].push_back(contender);
  std::vector<Contender> contenders;
  for (auto& [core, members] : by_core) {
    std::stable_sort(members.begin(), members.end(),
                     [](const Contender& a, const Contender& b) {
                       return a.votes > b.votes;
                     });
    double core_votes = 0;
    for (const Contender& member : members) core_votes += member.votes;
    int place = 0;
    for (const Contender& member : members)
      contenders.push_back({member.source, member.votes, core_votes, place++});
  }
  return contenders;
}

}  // namespace

absl::StatusOr<v1::Suggestions> Suggest(const Reader& reader,
                                        const EntryTable& entries,
                                        const Caller& caller,
                                        const v1::SuggestRequest& request) {
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(request.key()), request.environment()));
  const KeyParts key = selector.key().parts();
  ASSIGN_OR_RETURN(const std::vector<NearEntry> neighbours,
                   FindNearEntries(reader, entries, caller, key.producer,
                                   key.kernel, selector, kVotingKeys));
  std::vector<Contender> contenders = CountVotes(neighbours, selector);
  double total = 0;
  for (const Contender& each : contenders) total += each.votes;
  // The best of each core comes first, so that a short list covers the most.
  std::stable_sort(contenders.begin(), contenders.end(),
                   [](const Contender& a, const Contender& b) {
                     return std::tuple(a.place_in_core, b.core_votes) <
                            std::tuple(b.place_in_core, a.core_votes);
                   });
  contenders.resize(std::min<size_t>(
      contenders.size(), request.limit() == 0
                             ? kDefaultSuggestions
                             : std::min(request.limit(), kMaxSuggestions)));

  v1::Suggestions suggestions;
  for (const Contender& each : contenders) {
    v1::Suggestion& suggestion = *suggestions.add_suggestions();
    suggestion.set_config(
        WinnerOf(each.source->record)->measurement().config());
    suggestion.set_share(each.core_votes / total);
    *suggestion.mutable_source() = DescribeNeighbour(*each.source, selector);
  }
  return suggestions;
}

}  // namespace tunebank
