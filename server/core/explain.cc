#include "server/core/explain.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/measurement.h"
#include "server/core/catalog.h"
#include "server/core/neighbours.h"
#include "storage/act_table.h"
#include "storage/winner.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kClosest = 5;
constexpr int kKernelNamesRead = 5000;

absl::Status ExplainHit(const Reader& reader, const Caller& caller,
                        const Key& key, const EntryRecord& entry,
                        v1::Explanation& explanation) {
  *explanation.mutable_entry() = Summarize(key.parts(), entry);
  for (std::string& reason : ExplainWinner(entry))
    explanation.add_reasons(std::move(reason));
  if (const uint64_t pin = WinnerOf(entry)->pinned_by(); pin != 0) {
    ASSIGN_OR_RETURN(const v1::Act act,
                     ActTable(caller.name_space).Get(reader, pin));
    absl::StrAppend(explanation.mutable_reasons(0), " of ", act.writer(),
                    act.reason().empty() ? "" : ": ", act.reason());
  }
  *explanation.mutable_candidates() = TriedConfigs(HistoryOf(entry));
  return absl::OkStatus();
}

// Producers and kernels that `wanted` may be a slip for: the same name under
// another producer or in another case, or else a part of one.
absl::StatusOr<std::vector<std::pair<std::string, std::string>>> SimilarKernels(
    const EntryTable& entries, const Caller& caller, const KeyParts& wanted) {
  const std::string name = absl::AsciiStrToLower(wanted.kernel);
  std::vector<std::pair<std::string, std::string>> same;
  std::vector<std::pair<std::string, std::string>> similar;
  std::string after;
  for (int count = 0, read = 0; read < kKernelNamesRead && count == read;
       ++read) {
    RETURN_IF_ERROR(entries.Scan(
        caller.name_space, "", std::string(after),
        [&](absl::string_view /*position*/, const KeyParts& key,
            EntryTable::RecordLoader /*load*/) {
          const std::string other = absl::AsciiStrToLower(key.kernel);
          if (absl::StrContains(other, name) || absl::StrContains(name, other))
            (other == name ? same : similar)
                .emplace_back(key.producer, key.kernel);
          after = absl::StrCat(key.producer, kSeparator, key.kernel,
                               "\1");  // Past all its keys.
          ++count;
          return false;
        }));
  }
  if (same.empty()) same = std::move(similar);
  same.resize(std::min(same.size(), kClosest));
  return same;
}

absl::StatusOr<std::vector<NearEntry>> FindClosest(const Reader& reader,
                                                   const EntryTable& entries,
                                                   const Caller& caller,
                                                   const Selector& wanted) {
  const KeyParts key = wanted.key().parts();
  ASSIGN_OR_RETURN(std::vector<NearEntry> found,
                   FindNearEntries(reader, entries, caller, key.producer,
                                   key.kernel, wanted, 4 * kClosest));
  if (!found.empty()) return found;
  ASSIGN_OR_RETURN(const auto kernels, SimilarKernels(entries, caller, key));
  for (const auto& [producer, kernel] : kernels) {
    ASSIGN_OR_RETURN(
        std::vector<NearEntry> more,
        FindNearEntries(reader, entries, caller, producer, kernel, wanted, 1));
    if (!more.empty()) found.push_back(std::move(more.front()));
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const NearEntry& a, const NearEntry& b) {
                     return a.distance < b.distance;
                   });
  return found;
}

}  // namespace

google::protobuf::RepeatedPtrField<v1::Candidate> TriedConfigs(
    const google::protobuf::RepeatedPtrField<v1::Submission>& history) {
  std::map<std::string, v1::Candidate> latest;
  for (const v1::Submission& each : history) {
    const v1::Measurement& own = each.measurement();
    if (!each.revoked_by().empty() || IsDistorted(own)) continue;
    for (const v1::Candidate& candidate : own.candidates())
      latest[candidate.config()] = candidate;
    v1::Candidate& candidate = latest[own.config()];
    candidate.set_config(own.config());
    candidate.set_time_us(own.time_us());
    candidate.set_outcome(own.outcome());
    candidate.set_reason(own.reason());
  }
  google::protobuf::RepeatedPtrField<v1::Candidate> candidates;
  for (auto& each : latest) *candidates.Add() = std::move(each.second);
  const auto rank = [](const v1::Candidate* each) {
    return std::tuple(each->outcome() != v1::OUTCOME_OK, each->time_us() == 0,
                      each->time_us());
  };
  std::stable_sort(candidates.pointer_begin(), candidates.pointer_end(),
                   [&](const v1::Candidate* a, const v1::Candidate* b) {
                     return rank(a) < rank(b);
                   });
  return candidates;
}

absl::StatusOr<v1::Explanation> Explain(const Reader& reader,
                                        const EntryTable& entries,
                                        const Caller& caller,
                                        const v1::ExplainRequest& request) {
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(request.key()), request.environment()));
  ASSIGN_OR_RETURN(const KeyRecord record,
                   EntryTable::Read(reader, caller.name_space, selector.key()));
  const KeyOffers stored(record);
  v1::Explanation explanation;
  v1::Answer& answer = *explanation.mutable_answer();
  if (const Offer* hit =
          Match(stored.offers(), selector.environment(),
                request.allow_fallback() ? Fallback::kAllow : Fallback::kRefuse,
                answer)) {
    answer.set_config(std::string(hit->config));
    answer.set_time_us(hit->time_us);
    RETURN_IF_ERROR(ExplainHit(
        reader, caller, selector.key(),
        record.entries(static_cast<int>(hit - stored.offers().data())),
        explanation));
    return explanation;
  }
  ASSIGN_OR_RETURN(std::vector<NearEntry> closest,
                   FindClosest(reader, entries, caller, selector));
  // The very shape, wherever it was tuned, says more than another shape.
  std::stable_partition(
      closest.begin(), closest.end(),
      [](const NearEntry& near) { return near.signature_distance == 0; });
  for (size_t i = 0; i < std::min(closest.size(), kClosest); ++i)
    *explanation.add_closest() = DescribeNeighbour(closest[i], selector);
  return explanation;
}

}  // namespace tunebank
