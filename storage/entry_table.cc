#include "storage/entry_table.h"

#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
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

}  // namespace

EntryTable::EntryTable(Engine& engine, size_t cache_bytes)
    : engine_(engine), cache_(cache_bytes, kCacheShards), zones_(engine) {}

absl::Status EntryTable::FindWinners(absl::string_view name_space,
                                     absl::Span<const absl::string_view> keys,
                                     WinnerVisitor visit) {
  struct ColdKey {
    size_t index;
    uint64_t epoch;
    std::string record_key;
  };
  std::vector<ColdKey> cold;
  std::string record_key = TablePrefix(Table::kEntries, name_space);
  const size_t prefix_size = record_key.size();
  const auto find = [&](absl::string_view key) {
    record_key.replace(prefix_size, std::string::npos, key.data(), key.size());
    return cache_.Find(record_key);
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    // Only canonical keys are cached, so one that is found needs no checking.
    HotCache<KeyOffers>::Probe probe = find(keys[i]);
    if (probe.value == nullptr) {
      const absl::StatusOr<Key> key = Key::Create(KeyParts::Decode(keys[i]));
      if (!key.ok()) return At(absl::StrCat("key ", i + 1), key.status());
      if (key->encoded() != keys[i]) probe = find(key->encoded());
    }
    if (probe.value != nullptr) {
      visit(i, probe.value->offers());
    } else {
      cold.push_back({i, probe.epoch, record_key});
    }
  }
  if (cold.empty()) return absl::OkStatus();

  std::vector<absl::string_view> record_keys;
  record_keys.reserve(cold.size());
  for (const ColdKey& key : cold) record_keys.emplace_back(key.record_key);
  KeyRecord record;
  return engine_.MultiGet(
      record_keys, [&](size_t i, std::optional<absl::string_view> value) {
        RETURN_IF_ERROR(ParseRecord(value.value_or(""), record));
        const auto winners = std::make_shared<const KeyOffers>(record);
        visit(cold[i].index, winners->offers());
        cache_.Fill(record_keys[i], cold[i].epoch, winners, winners->bytes());
        return absl::OkStatus();
      });
}

absl::StatusOr<KeyRecord> EntryTable::Read(const Reader& reader,
                                           absl::string_view name_space,
                                           const Key& key) {
  ASSIGN_OR_RETURN(
      std::optional<KeyRecord> record,
      GetRecord<KeyRecord>(
          reader, TablePrefix(Table::kEntries, name_space) + key.encoded()));
  return std::move(record).value_or(KeyRecord());
}

absl::Status EntryTable::ReadMany(
    const Reader& reader, absl::string_view name_space,
    absl::Span<const std::string> keys,
    absl::FunctionRef<void(size_t index, const KeyRecord&)> visit) {
  std::vector<std::string> record_keys;
  record_keys.reserve(keys.size());
  for (const std::string& key : keys)
    record_keys.push_back(TablePrefix(Table::kEntries, name_space) + key);
  KeyRecord record;
  return reader.MultiGet(
      std::vector<absl::string_view>(record_keys.begin(), record_keys.end()),
      [&](size_t i, std::optional<absl::string_view> value) {
        RETURN_IF_ERROR(ParseRecord(value.value_or(""), record));
        visit(i, record);
        return absl::OkStatus();
      });
}

absl::Status EntryTable::Scan(absl::string_view name_space,
                              absl::string_view prefix, absl::string_view after,
                              ScanVisitor visit,
                              absl::Span<const std::string> terms) const {
  std::string encoded_key(prefix);
  return zones_.Scan(
      TablePrefix(Table::kEntries, name_space) + encoded_key, after, terms,
      [&](absl::string_view position, absl::string_view value) {
        encoded_key.replace(prefix.size(), std::string::npos, position.data(),
                            position.size());
        return visit(position, KeyParts::Decode(encoded_key),
                     [value]() -> absl::StatusOr<KeyRecord> {
                       KeyRecord record;
                       RETURN_IF_ERROR(ParseRecord(value, record));
                       return record;
                     });
      });
}

void EntryTable::Forget() {
  cache_.Clear();
  stamps_.NoteChangeOfAll();
  zones_.Forget();
}

EntryTable::Update::Update(EntryTable& table, absl::string_view name_space,
                           absl::Span<const absl::string_view> encoded_keys)
    : table_(table),
      name_space_(name_space),
      prefix_(TablePrefix(Table::kEntries, name_space)) {
  size_t bytes = 0;
  for (const absl::string_view key : encoded_keys) {
    bytes += prefix_.size() + key.size();
  }
  key_bytes_.reserve(bytes);
  record_keys_.reserve(encoded_keys.size());
  for (const absl::string_view key : encoded_keys) {
    const size_t start = key_bytes_.size();
    key_bytes_.append(prefix_).append(key.data(), key.size());
    record_keys_.push_back(absl::string_view(key_bytes_).substr(start));
  }
}

// Unchanged keys too: their last writer may not have got this far yet, and our
// caller is about to be told what that writer stored.
EntryTable::Update::~Update() {
  for (const absl::string_view key : record_keys_) {
    table_.cache_.Invalidate(key);
    table_.stamps_.NoteChange(key.substr(prefix_.size()));
  }
  table_.zones_.MarkChanged(record_keys_);
}

// What editing a run of keys came to.
struct EntryTable::Update::Edits {
  using ProducerAndArch = std::pair<absl::string_view, absl::string_view>;

  Batch batch;
  absl::flat_hash_map<ProducerAndArch, int64_t> added;
};

absl::Status EntryTable::Update::Apply(const Reader& reader, Editor edit,
                                       Batch& batch) const {
  const size_t size = record_keys_.size();
  std::vector<Edits> runs(
      std::clamp<size_t>(size / kKeysPerThread, 1, WorkerThreads()));
  const size_t run_size = (size + runs.size() - 1) / runs.size();
  std::vector<std::future<absl::Status>> results;
  results.reserve(runs.size());
  for (size_t run = 0; run < runs.size(); ++run) {
    results.push_back(std::async(
        run == 0 ? std::launch::deferred : std::launch::async, [&, run] {
          return EditRun(reader, edit, run * run_size, run_size, runs[run]);
        }));
  }
  for (std::future<absl::Status>& result : results)
    RETURN_IF_ERROR(result.get());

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

absl::Status EntryTable::Update::EditRun(const Reader& reader, Editor edit,
                                         size_t first, size_t count,
                                         Edits& edits) const {
  const auto keys = absl::MakeConstSpan(record_keys_).subspan(first, count);
  KeyRecord record;
  return reader.MultiGet(keys, [&](size_t i,
                                   std::optional<absl::string_view> value) {
    RETURN_IF_ERROR(ParseRecord(value.value_or(""), record));
    const int entries_before = record.entries_size();
    record.set_version(record.version() + 1);
    if (!edit(first + i, record)) return absl::OkStatus();

    const absl::string_view key = keys[i].substr(prefix_.size());
    if (record.entries().empty()) {
      edits.batch.Delete(Space::kRecords, std::string(keys[i]));
    } else {
      std::string bytes = record.SerializeAsString();
      RETURN_IF_ERROR(CheckLimits(record, bytes.size(), key));
      edits.batch.Put(Space::kRecords, std::string(keys[i]), std::move(bytes));
    }
    const KeyParts parts = KeyParts::Decode(key);
    edits.added[{parts.producer, parts.arch}] +=
        record.entries_size() - entries_before;
    return absl::OkStatus();
  });
}

}  // namespace tunebank
