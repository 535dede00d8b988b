#include "storage/entry_table.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "storage/counters.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"
#include "util/threads.h"

namespace tunebank {
namespace {

constexpr size_t kCacheShards = 16;
constexpr size_t kKeysPerThread = 5000;

// A key of a lookup that the cache lacks.
struct ColdKey {
  size_t index;
  uint64_t epoch;
  std::string record_key;
};

absl::Status CheckLimits(const KeyRecord& record, size_t bytes,
                         absl::string_view encoded_key) {
  if (record.entries_size() <= limits::kEnvironmentsPerKey &&
      bytes <= limits::kKeyRecordBytes) {
    return absl::OkStatus();
  }
  return BadInput(Quoted(Describe(KeyParts::Decode(encoded_key))),
                  " would pass the limit of ", limits::kEnvironmentsPerKey,
                  " environments or ", FormatBytes(limits::kKeyRecordBytes),
                  " for one key");
}

absl::Status ParseAndResolve(std::optional<absl::string_view> stored,
                             const Resolver& resolve, KeyRecord& record) {
  RETURN_IF_ERROR(ParseRecord(stored.value_or(""), record));
  for (EntryRecord& entry : *record.mutable_entries()) resolve(entry);
  return absl::OkStatus();
}

}  // namespace

EntryRecord& FindOrAddEntry(KeyRecord& record, const Environment& environment) {
  auto& entries = *record.mutable_entries();
  const auto next = std::partition_point(
      entries.begin(), entries.end(), [&](const EntryRecord& entry) {
        return EnvironmentId(entry.environment()) < environment.id();
      });
  if (next != entries.end() &&
      EnvironmentId(next->environment()) == environment.id()) {
    return *next;
  }
  const auto place = next - entries.begin();
  EntryRecord& entry = *entries.Add();
  *entry.mutable_environment() = environment.proto();
  std::rotate(entries.pointer_begin() + place, entries.pointer_end() - 1,
              entries.pointer_end());
  return entry;
}

EntryTable::EntryTable(Engine& engine, size_t cache_bytes)
    : engine_(engine), cache_(cache_bytes, kCacheShards), zones_(engine) {}

absl::Status EntryTable::FindWinners(absl::string_view name_space,
                                     absl::Span<const absl::string_view> keys,
                                     WinnerVisitor visit) {
  const std::string prefix = TablePrefix(Table::kEntries, name_space);
  std::vector<std::pair<size_t, uint64_t>> absent;  // With their epochs.
  cache_.FindEach(RecordKeys(prefix, keys).views(),
                  [&](size_t i, const KeyOffers* winners, uint64_t epoch) {
                    if (winners == nullptr) {
                      absent.emplace_back(i, epoch);
                    } else {
                      visit(i, winners->offers());
                    }
                  });
  // Only canonical keys are cached, so one that was found needs no checking.
  std::sort(absent.begin(), absent.end());
  std::vector<ColdKey> cold;
  for (const auto& [i, epoch] : absent) {
    const absl::StatusOr<Key> key = Key::Create(KeyParts::Decode(keys[i]));
    if (!key.ok()) return At(absl::StrCat("key ", i + 1), key.status());
    std::string record_key = prefix + key->encoded();
    HotCache<KeyOffers>::Probe probe = {.epoch = epoch};
    if (key->encoded() != keys[i]) probe = cache_.Find(record_key);
    if (probe.value != nullptr) {
      visit(i, probe.value->offers());
    } else {
      cold.push_back({i, probe.epoch, std::move(record_key)});
    }
  }
  if (cold.empty()) return absl::OkStatus();

  std::vector<absl::string_view> record_keys;
  record_keys.reserve(cold.size());
  for (const ColdKey& key : cold) record_keys.emplace_back(key.record_key);
  ASSIGN_OR_RETURN(const Revocations revocations,
                   Revocations::Read(engine_, name_space));
  KeyRecord record;
  return engine_.MultiGet(
      record_keys, [&](size_t i, std::optional<absl::string_view> value) {
        const KeyParts key =
            KeyParts::Decode(record_keys[i].substr(prefix.size()));
        RETURN_IF_ERROR(ParseAndResolve(value, {revocations, key}, record));
        const auto winners = std::make_shared<const KeyOffers>(record);
        visit(cold[i].index, winners->offers());
        cache_.Fill(record_keys[i], cold[i].epoch, winners, winners->bytes());
        return absl::OkStatus();
      });
}

absl::StatusOr<KeyRecord> EntryTable::Read(const Reader& reader,
                                           absl::string_view name_space,
                                           const Key& key) {
  KeyRecord found;
  RETURN_IF_ERROR(ReadMany(
      reader, name_space, {key.encoded()},
      [&](size_t /*index*/, const KeyRecord& record) { found = record; }));
  return found;
}

absl::Status EntryTable::ReadMany(
    const Reader& reader, absl::string_view name_space,
    absl::Span<const std::string> keys,
    absl::FunctionRef<void(size_t index, const KeyRecord&)> visit) {
  const RecordKeys record_keys(TablePrefix(Table::kEntries, name_space), keys);
  ASSIGN_OR_RETURN(const Revocations revocations,
                   Revocations::Read(reader, name_space));
  KeyRecord record;
  return reader.MultiGet(
      record_keys.views(),
      [&](size_t i, std::optional<absl::string_view> value) {
        RETURN_IF_ERROR(ParseAndResolve(
            value, {revocations, KeyParts::Decode(keys[i])}, record));
        visit(i, record);
        return absl::OkStatus();
      });
}

absl::Status EntryTable::Scan(absl::string_view name_space,
                              absl::string_view prefix, absl::string_view after,
                              ScanVisitor visit,
                              absl::Span<const std::string> terms) const {
  ASSIGN_OR_RETURN(const Revocations revocations,
                   Revocations::Read(engine_, name_space));
  std::string encoded_key(prefix);
  return zones_.Scan(
      TablePrefix(Table::kEntries, name_space) + encoded_key, after, terms,
      [&](absl::string_view position, absl::string_view value) {
        encoded_key.replace(prefix.size(), std::string::npos, position.data(),
                            position.size());
        const KeyParts key = KeyParts::Decode(encoded_key);
        return visit(position, key, [&]() -> absl::StatusOr<KeyRecord> {
          KeyRecord record;
          RETURN_IF_ERROR(ParseAndResolve(value, {revocations, key}, record));
          return record;
        });
      });
}

absl::Status EntryTable::ForEach(absl::string_view name_space,
                                 const EntryFilter& filter,
                                 EntryVisitor visit) const {
  return Scan(
      name_space, filter.KeyPrefix(), "",
      [&](absl::string_view /*position*/, const KeyParts& key,
          RecordLoader load) -> absl::StatusOr<bool> {
        if (!filter.MayMatch(key)) return true;
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        for (const EntryRecord& entry : record.entries()) {
          if (filter.Matches(key, entry.environment())) visit(key, entry);
        }
        return true;
      },
      filter.Terms());
}

void EntryTable::Forget() {
  ForgetWinners();
  zones_.Forget();
}

void EntryTable::ForgetWinners() {
  cache_.Clear();
  stamps_.NoteChangeOfAll();
}

EntryTable::Update::Update(EntryTable& table, absl::string_view name_space,
                           absl::Span<const absl::string_view> encoded_keys)
    : table_(table),
      name_space_(name_space),
      prefix_(TablePrefix(Table::kEntries, name_space)),
      record_keys_(prefix_, encoded_keys),
      unix_micros_(absl::ToUnixMicros(absl::Now())) {}

// Unchanged keys too: their last writer may not have got this far yet, and our
// caller is about to be told what that writer stored.
EntryTable::Update::~Update() {
  for (const absl::string_view key : guarded()) {
    table_.cache_.Invalidate(key);
    table_.stamps_.NoteChange(key.substr(prefix_.size()));
  }
  table_.zones_.MarkChanged(guarded());
}

// What editing a run of keys came to.
struct EntryTable::Update::Edits {
  using ProducerAndArch = std::pair<absl::string_view, absl::string_view>;

  Batch batch;
  absl::flat_hash_map<ProducerAndArch, int64_t> added;
};

absl::Status EntryTable::Update::Apply(const Reader& reader, Editor edit,
                                       Batch& batch) const {
  ASSIGN_OR_RETURN(const Revocations revocations,
                   Revocations::Read(reader, name_space_));
  const ParallelRuns parallel(guarded().size(), kKeysPerThread);
  std::vector<Edits> runs(parallel.count());
  RETURN_IF_ERROR(parallel.ForEach([&](size_t run, size_t first, size_t size) {
    return EditRun(reader, revocations, edit, first, size, runs[run]);
  }));

  Edits total;
  for (Edits& run : runs) {
    batch.Append(std::move(run.batch));
    for (const auto& [counter, amount] : run.added)
      total.added[counter] += amount;
  }
  for (const auto& [counter, amount] : total.added) {
    CountEntries(name_space_, counter.first, counter.second, amount, batch);
  }
  return absl::OkStatus();
}

absl::Status EntryTable::Update::EditRun(const Reader& reader,
                                         const Revocations& revocations,
                                         Editor edit, size_t first,
                                         size_t count, Edits& edits) const {
  const auto keys = absl::MakeConstSpan(guarded()).subspan(first, count);
  KeyRecord record;
  return reader.MultiGet(keys, [&](size_t i,
                                   std::optional<absl::string_view> value) {
    const absl::string_view key = keys[i].substr(prefix_.size());
    const Resolver resolve = {revocations, KeyParts::Decode(key)};
    RETURN_IF_ERROR(ParseAndResolve(value, resolve, record));
    const int entries_before = record.entries_size();
    record.set_version(std::max(record.version() + 1, unix_micros_));
    if (!edit(first + i, record, resolve)) return absl::OkStatus();

    for (EntryRecord& entry : *record.mutable_entries()) Unresolve(entry);
    if (record.entries().empty()) {
      edits.batch.Delete(Space::kRecords, std::string(keys[i]));
    } else {
      std::string bytes = record.SerializeAsString();
      RETURN_IF_ERROR(CheckLimits(record, bytes.size(), key));
      edits.batch.Put(Space::kRecords, std::string(keys[i]), std::move(bytes));
    }
    edits.added[{resolve.key.producer, resolve.key.arch}] +=
        record.entries_size() - entries_before;
    return absl::OkStatus();
  });
}

}  // namespace tunebank
