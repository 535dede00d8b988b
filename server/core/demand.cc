#include "server/core/demand.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "storage/link_table.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr absl::Duration kStoreInterval = absl::Seconds(10);
// A miss is forgotten when it has not recurred for this long.
constexpr absl::Duration kMissLifetime = absl::Hours(24 * 30);
constexpr size_t kRecordOverheadBytes = 64;

// The totals' key, which the records' keys start with.
std::string WantedPrefix(absl::string_view name_space) {
  return TablePrefix(Table::kWanted, name_space);
}

std::string WantedKey(absl::string_view name_space, const v1::Wanted& wanted) {
  return WantedPrefix(name_space) +
         Ascending(EntryHash(KeyParts::Of(wanted.key()).Encoded(),
                             EnvironmentId(wanted.environment())));
}

size_t BytesOf(const v1::Wanted& wanted) {
  return wanted.key().ByteSizeLong() + wanted.environment().ByteSizeLong() +
         kRecordOverheadBytes;
}

void Account(const v1::Wanted& wanted, int sign, WantedTotals& totals) {
  const uint64_t bytes = sign * BytesOf(wanted);
  wanted.listed() ? totals.set_listed_bytes(totals.listed_bytes() + bytes)
                  : totals.set_counted_bytes(totals.counted_bytes() + bytes);
}

bool HasLapsed(const v1::Wanted& wanted, absl::Time now) {
  return !wanted.listed() &&
         absl::FromUnixSeconds(wanted.last_miss_unix_seconds()) +
                 kMissLifetime <
             now;
}

bool IsMoreWanted(const v1::Wanted& a, const v1::Wanted& b) {
  if (a.misses() != b.misses()) return a.misses() > b.misses();
  const auto name = [](const v1::Key& key) {
    return std::tie(key.producer(), key.kernel(), key.signature(), key.arch());
  };
  return name(a.key()) < name(b.key());
}

}  // namespace

void Demand::CountMisses(const std::string& name_space,
                         const Environment& environment,
                         absl::Span<const absl::string_view> keys) {
  if (keys.empty()) return;
  const absl::MutexLock lock(&mutex_);
  auto counts = pending_.find({name_space, environment.id()});
  if (counts == pending_.end()) {
    if (pending_bytes_ >= limits::kCountedMissBytes) return;
    counts = pending_
                 .emplace(std::pair(name_space, environment.id()),
                          Counts{environment})
                 .first;
    pending_bytes_ += environment.EstimatedBytes();
  }
  auto& by_key = counts->second.by_key;
  for (const absl::string_view key : keys) {
    if (const auto known = by_key.find(key); known != by_key.end()) {
      ++known->second;
    } else if (pending_bytes_ < limits::kCountedMissBytes) {
      by_key.emplace(key, 1);
      pending_bytes_ +=
          key.size() + environment.id().size() + kRecordOverheadBytes;
    }
  }
}

void Demand::StoreIfDue() {
  {
    const absl::MutexLock lock(&mutex_);
    if (absl::Now() < next_store_) return;
  }
  Store();
}

void Demand::Store() {
  const absl::MutexLock storing(&store_mutex_);
  Pending pending;
  {
    const absl::MutexLock lock(&mutex_);
    pending.swap(pending_);
    pending_bytes_ = 0;
    next_store_ = absl::Now() + kStoreInterval;
  }
  std::map<std::string, Changes> by_namespace;
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  for (const auto& [owner, counts] : pending) {
    for (const auto& [spelling, count] : counts.by_key) {
      const absl::StatusOr<Key> key = Key::Create(KeyParts::Decode(spelling));
      if (!key.ok()) continue;
      v1::Wanted wanted;
      key->parts().ToProto(*wanted.mutable_key());
      *wanted.mutable_environment() = counts.environment.proto();
      wanted.set_last_miss_unix_seconds(now);
      const std::string record_key = WantedKey(owner.first, wanted);
      v1::Wanted& change = by_namespace[owner.first]
                               .try_emplace(record_key, std::move(wanted))
                               .first->second;
      change.set_misses(change.misses() + count);
    }
  }
  for (const auto& [name_space, changes] : by_namespace)
    Merge(name_space, changes).IgnoreError();
}

absl::StatusOr<uint64_t> Demand::AddListed(
    const std::string& name_space, const std::vector<Selector>& selectors) {
  Changes changes;
  for (const Selector& selector : selectors) {
    v1::Wanted wanted;
    selector.AddTo(wanted);
    wanted.set_listed(true);
    changes.emplace(WantedKey(name_space, wanted), wanted);
  }
  return Merge(name_space, changes);
}

absl::StatusOr<uint64_t> Demand::Merge(const std::string& name_space,
                                       const Changes& changes) {
  const std::string prefix = WantedPrefix(name_space);
  uint64_t newly_listed = 0;
  WantedTotals totals;
  RETURN_IF_ERROR(engine_.Transact({prefix}, [&](const Reader& reader,
                                                 Batch& batch) {
    ASSIGN_OR_RETURN(const auto stored_totals,
                     GetRecord<WantedTotals>(reader, prefix));
    totals = stored_totals.value_or(WantedTotals());
    newly_listed = 0;
    for (const auto& [key, change] : changes) {
      ASSIGN_OR_RETURN(const auto stored, GetRecord<v1::Wanted>(reader, key));
      const v1::Wanted& before =
          stored.has_value() ? *stored : v1::Wanted::default_instance();
      v1::Wanted after = change;
      after.set_misses(before.misses() + change.misses());
      after.set_last_miss_unix_seconds(std::max(
          before.last_miss_unix_seconds(), change.last_miss_unix_seconds()));
      after.set_listed(before.listed() || change.listed());
      newly_listed += after.listed() && !before.listed() ? 1 : 0;
      if (stored.has_value()) Account(before, -1, totals);
      Account(after, +1, totals);
      batch.Put(Space::kRecords, key, after.SerializeAsString());
    }
    batch.Put(Space::kRecords, prefix, totals.SerializeAsString());
    return newly_listed == 0 ||
                   totals.listed_bytes() <= limits::kListedWantedBytes
               ? absl::OkStatus()
               : BadInput("the wanted list would pass its limit of ",
                          FormatBytes(limits::kListedWantedBytes),
                          "; forget some of it");
  }));
  if (totals.counted_bytes() <= limits::kCountedMissBytes) return newly_listed;

  // Down to three quarters, so that this is rare.
  ASSIGN_OR_RETURN(
      const std::vector<v1::Wanted> counted,
      Read(name_space, [](const v1::Wanted& each) { return !each.listed(); }));
  auto first_dropped = counted.begin();
  for (size_t bytes = 0; first_dropped != counted.end() &&
                         bytes < limits::kCountedMissBytes / 4 * 3;
       ++first_dropped)
    bytes += BytesOf(*first_dropped);
  const absl::Time now = absl::Now();
  RETURN_IF_ERROR(Forget(name_space, [&](const v1::Wanted& each) {
                    return HasLapsed(each, now) ||
                           (!each.listed() && first_dropped != counted.end() &&
                            !IsMoreWanted(each, *first_dropped));
                  }).status());
  return newly_listed;
}

absl::StatusOr<uint64_t> Demand::Forget(const std::string& name_space,
                                        Test test) {
  const std::string prefix = WantedPrefix(name_space);
  uint64_t forgotten = 0;
  RETURN_IF_ERROR(
      engine_.Transact({prefix}, [&](const Reader& reader, Batch& batch) {
        WantedTotals totals;
        forgotten = 0;
        RETURN_IF_ERROR(ScanRecords<v1::Wanted>(
            reader, prefix, "",
            [&](absl::string_view position, const v1::Wanted& each) {
              if (test(each)) {
                batch.Delete(Space::kRecords, absl::StrCat(prefix, position));
                ++forgotten;
              } else {
                Account(each, +1, totals);
              }
              return true;
            }));
        batch.Put(Space::kRecords, prefix, totals.SerializeAsString());
        return absl::OkStatus();
      }));
  return forgotten;
}

absl::StatusOr<std::vector<v1::Wanted>> Demand::Read(
    const std::string& name_space, Test test) const {
  std::vector<v1::Wanted> found;
  const absl::Time now = absl::Now();
  RETURN_IF_ERROR(ScanRecords<v1::Wanted>(
      engine_, WantedPrefix(name_space), "",
      [&](absl::string_view /*position*/, v1::Wanted& each) {
        if (!HasLapsed(each, now) && test(each))
          found.push_back(std::move(each));
        return true;
      }));
  std::stable_sort(found.begin(), found.end(), IsMoreWanted);
  return found;
}

}  // namespace tunebank
