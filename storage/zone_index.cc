#include "storage/zone_index.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "proto/entry_filter.h"
#include "storage/records.h"
#include "util/gram_filter.h"

namespace tunebank {
namespace {

// So the index takes 8 MB for a million keys.
constexpr size_t kZoneKeys = 256;
constexpr size_t kZoneFilterBytes = 2048;
constexpr size_t kZoneGramBytes = 4;
// The most that one step takes on, which bounds its time and its memory.
constexpr size_t kZonesPerStep = 64;
constexpr absl::Duration kSearchSession = absl::Minutes(10);
// Between two passes, so that a stream of writes cannot keep a core busy.
constexpr absl::Duration kZoneRest = absl::Milliseconds(200);

std::string EntryTableStart() { return {static_cast<char>(Table::kEntries)}; }

void AppendSearchTexts(absl::string_view namespace_and_key,
                       const KeyRecord& record, std::string& text) {
  const KeyParts key = KeyParts::Decode(
      namespace_and_key.substr(namespace_and_key.find(kSeparator) + 1));
  for (const EntryRecord& entry : record.entries()) {
    text += SearchText(key, entry.environment());
    // A revocation may make any of them win, with no write to this key.
    for (const auto* submissions : {&entry.offers(), &entry.pins()}) {
      for (const v1::Submission& each : *submissions)
        text += BundleTerm(each.origin().bundle());
    }
  }
}

}  // namespace

std::string BundleTerm(absl::string_view bundle) {
  return bundle.empty() ? "" : absl::StrCat(" @", bundle, "@");
}

ZoneIndex::ZoneIndex(const Reader& reader)
    : reader_(reader),
      zones_{{EntryTableStart(), ""}},
      stale_{EntryTableStart()} {}

ZoneIndex::~ZoneIndex() {
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  if (refresher_.joinable()) refresher_.join();
}

void ZoneIndex::MarkChanged(absl::Span<const absl::string_view> record_keys) {
  if (!started_) return;
  const absl::MutexLock lock(&mutex_);
  std::optional<Range> marked;
  for (const absl::string_view key : record_keys) {
    if (surveyed_.has_value() && surveyed_->Holds(key))
      raced_.emplace_back(key);
    if (marked.has_value() && marked->Holds(key)) continue;
    const auto zone = std::prev(zones_.lower_bound(key));
    MarkStale(zone);
    marked = RangeOf(zone);
  }
}

void ZoneIndex::Forget() {
  const absl::MutexLock lock(&mutex_);
  for (auto zone = zones_.begin(); zone != zones_.end(); ++zone)
    MarkStale(zone);
  surveyed_.reset();
}

void ZoneIndex::KeepFresh() {
  const absl::MutexLock lock(&mutex_);
  wanted_until_ = absl::Now() + kSearchSession;
  if (!started_.exchange(true))
    refresher_ = std::thread([this] { RefreshWhileWanted(); });
}

absl::Status ZoneIndex::Scan(const std::string& prefix, absl::string_view after,
                             absl::Span<const std::string> terms,
                             Reader::ScanVisitor visit) const {
  if (!started_ ||
      std::none_of(terms.begin(), terms.end(), [](const std::string& term) {
        return term.size() >= kZoneGramBytes;
      }))
    return reader_.Scan(Space::kRecords, prefix, after, visit);
  std::optional<Range> range =
      NextRange(prefix, absl::StrCat(prefix, after), terms);
  while (range.has_value()) {
    const bool reaches_end = !absl::StartsWith(range->last, prefix);
    const std::string last =
        reaches_end ? "" : range->last.substr(prefix.size());
    bool more = true;
    RETURN_IF_ERROR(reader_.Scan(
        Space::kRecords, prefix, range->after.substr(prefix.size()),
        [&](absl::string_view suffix,
            absl::string_view value) -> absl::StatusOr<bool> {
          if (!reaches_end && suffix > last) return false;
          ASSIGN_OR_RETURN(more, visit(suffix, value));
          return more;
        }));
    if (!more || reaches_end) break;
    range = NextRange(prefix, range->last, terms);
  }
  return absl::OkStatus();
}

std::optional<ZoneIndex::Range> ZoneIndex::NextRange(
    const std::string& prefix, const std::string& after,
    absl::Span<const std::string> terms) const {
  const auto may_match = [&](const Zones::value_type& zone) {
    return std::all_of(terms.begin(), terms.end(),
                       [&](const std::string& term) {
                         return MayHold(zone.second, term, kZoneGramBytes);
                       });
  };
  const auto is_past_prefix = [&](const Zones::value_type& zone) {
    return zone.first > after && !absl::StartsWith(zone.first, prefix);
  };
  const absl::ReaderMutexLock lock(&mutex_);
  auto zone = std::find_if(std::prev(zones_.upper_bound(after)), zones_.end(),
                           [&](const auto& each) {
                             return is_past_prefix(each) || may_match(each);
                           });
  if (zone == zones_.end() || is_past_prefix(*zone)) return std::nullopt;
  const std::string& start = std::max(after, zone->first);
  for (size_t count = 1;
       count < kZonesPerStep && std::next(zone) != zones_.end() &&
       may_match(*std::next(zone));
       ++count)
    ++zone;
  return Range{start, RangeOf(zone).last};
}

void ZoneIndex::RefreshWhileWanted() {
  const absl::MutexLock lock(&mutex_);
  std::string done_before;  // Within this pass.
  while (!stopping_) {
    const auto next = stale_.lower_bound(done_before);
    if (next == stale_.end() || absl::Now() > wanted_until_) {
      done_before.clear();
      mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kZoneRest);
      continue;
    }
    const Range stale = surveyed_.emplace(RangeOf(zones_.find(*next)));
    mutex_.Unlock();
    // After an error the zone stays stale, and a search meets that error too.
    Zones fresh = Survey(stale).value_or(Zones());
    mutex_.Lock();
    if (!surveyed_.has_value()) fresh.clear();  // It has been forgotten.
    done_before = stale.after + '\0';
    for (auto& [start, filter] : fresh) {
      stale_.erase(start);
      if (filter.empty()) stale_.insert(start);
      zones_[start] = std::move(filter);
    }
    for (const std::string& key : std::exchange(raced_, {}))
      MarkStale(std::prev(zones_.lower_bound(key)));
    surveyed_.reset();
  }
}

absl::StatusOr<ZoneIndex::Zones> ZoneIndex::Survey(const Range& stale) const {
  const std::string table = EntryTableStart();
  Zones zones;
  std::string start = stale.after;
  std::string text;
  std::pair<std::string, size_t> cut;  // After this key, and so much text.
  size_t keys = 0;
  KeyRecord record;
  const auto finish_zone = [&](size_t bytes) {
    zones[start] =
        MakeGramFilter({text.data(), bytes}, kZoneFilterBytes, kZoneGramBytes);
    text.erase(0, bytes);
  };
  RETURN_IF_ERROR(
      reader_.Scan(Space::kRecords, table, stale.after.substr(table.size()),
                   [&](absl::string_view suffix,
                       absl::string_view value) -> absl::StatusOr<bool> {
                     const std::string record_key = absl::StrCat(table, suffix);
                     if (!stale.Holds(record_key)) return false;
                     RETURN_IF_ERROR(ParseRecord(value, record));
                     AppendSearchTexts(suffix, record, text);
                     if (++keys == kZoneKeys) cut = {record_key, text.size()};
                     // So that what is left is never much smaller than a zone.
                     if (keys < kZoneKeys * 3 / 2) return true;
                     finish_zone(cut.second);
                     start = cut.first;
                     keys -= kZoneKeys;
                     return zones.size() < kZonesPerStep;
                   }));
  if (zones.size() < kZonesPerStep) finish_zone(text.size());
  zones.try_emplace(start);
  return zones;
}

void ZoneIndex::MarkStale(Zones::iterator zone) {
  if (zone->second.empty()) return;
  std::string().swap(zone->second);
  stale_.insert(zone->first);
}

ZoneIndex::Range ZoneIndex::RangeOf(Zones::const_iterator zone) const {
  const auto next = std::next(zone);
  return {zone->first, next == zones_.end() ? "" : next->first};
}

}  // namespace tunebank
