#include "server/core/lookup_tally.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "proto/limits.h"
#include "util/text.h"

namespace tunebank {

void LookupTally::Add(const LookupTally& other) {
  for (size_t i = 0; i < by_reason.size(); ++i)
    by_reason[i] += other.by_reason[i];
  saved_seconds += other.saved_seconds;
}

v1::LookupCounts LookupTally::ToProto(absl::string_view name) const {
  v1::LookupCounts counts;
  counts.set_name(Abbreviated(name, 2 * limits::kNameBytes));
  counts.set_hits(by_reason[v1::REASON_NONE]);
  counts.set_saved_seconds(saved_seconds);
  for (size_t reason = 1; reason < by_reason.size(); ++reason) {
    if (by_reason[reason] == 0) continue;
    v1::LookupCounts::Misses& misses = *counts.add_reasons();
    misses.set_reason(static_cast<v1::MissReason>(reason));
    misses.set_count(by_reason[reason]);
    counts.set_misses(counts.misses() + misses.count());
  }
  return counts;
}

LookupTally& NamedTallies::operator[](absl::string_view name) {
  if (rows_.size() > capacity_) MergeOldest();
  Row& row = rows_[name.substr(0, 2 * limits::kNameBytes)];
  row.last_use = ++uses_;
  return row.tally;
}

void NamedTallies::MergeOldest() {
  std::vector<uint64_t> uses;
  uses.reserve(rows_.size());
  for (const auto& each : rows_) uses.push_back(each.second.last_use);
  const auto oldest_kept = uses.begin() + std::ssize(uses) / 4;
  std::nth_element(uses.begin(), oldest_kept, uses.end());
  absl::erase_if(rows_, [&](const auto& each) {
    if (each.second.last_use >= *oldest_kept) return false;
    other_.Add(each.second.tally);
    return true;
  });
}

void NamedTallies::AddTo(
    google::protobuf::RepeatedPtrField<v1::LookupCounts>& out,
    absl::FunctionRef<std::string(absl::string_view)> label) const {
  absl::flat_hash_map<std::string, LookupTally> labelled;
  for (const auto& [name, row] : rows_) labelled[label(name)].Add(row.tally);
  for (const auto& [name, tally] : labelled) *out.Add() = tally.ToProto(name);
  std::sort(out.pointer_begin(), out.pointer_end(),
            [](const v1::LookupCounts* a, const v1::LookupCounts* b) {
              return std::pair(b->hits() + b->misses(), a->name()) <
                     std::pair(a->hits() + a->misses(), b->name());
            });
  if (const v1::LookupCounts other = other_.ToProto("(other)");
      other.hits() + other.misses() != 0)
    *out.Add() = other;
}

}  // namespace tunebank
