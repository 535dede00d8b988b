#include "storage/entry_table.h"

#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "proto/limits.h"
#include "storage/counters.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kCacheShards = 16;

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

// What lookups need of a KeyRecord.
struct EntryTable::Winners {
  explicit Winners(const KeyRecord& record) {
    size_t config_bytes = 0;
    for (const EntryRecord& entry : record.entries()) {
      if (const v1::Submission* winner = WinnerOf(entry)) {
        config_bytes += winner->measurement().config().size();
      }
    }
    // Neither moves after this, so the offers can point into them.
    configs.reserve(config_bytes);
    environments.reserve(record.entries_size());
    bytes = sizeof(Winners) + config_bytes;

    for (const EntryRecord& entry : record.entries()) {
      const v1::Submission* winner = WinnerOf(entry);
      if (winner == nullptr) continue;
      const Environment& environment = environments.emplace_back(
          Environment::FromCanonical(entry.environment()));
      const size_t start = configs.size();
      configs += winner->measurement().config();
      offers.push_back({&environment, absl::string_view(configs).substr(start),
                        winner->measurement().time_us()});
      bytes += sizeof(Offer) + environment.EstimatedBytes();
    }
  }
  Winners(const Winners&) = delete;
  Winners& operator=(const Winners&) = delete;

  absl::InlinedVector<Offer, 1> offers;
  absl::InlinedVector<Environment, 1> environments;
  std::string configs;
  size_t bytes = 0;
};

const v1::Submission* WinnerOf(const EntryRecord& entry) {
  const auto place = static_cast<int>(entry.winner());
  return place < 1 || place > entry.history_size() ? nullptr
                                                   : &entry.history(place - 1);
}

EntryTable::EntryTable(Engine& engine, size_t cache_bytes)
    : engine_(engine), cache_(cache_bytes, kCacheShards) {}

absl::Status EntryTable::FindWinners(absl::string_view name_space,
                                     absl::Span<const Key> keys,
                                     WinnerVisitor visit) {
  struct ColdKey {
    size_t index;
    uint64_t epoch;
    std::string record_key;
  };
  std::vector<ColdKey> cold;
  std::string record_key = TablePrefix(Table::kEntries, name_space);
  const size_t prefix_size = record_key.size();
  for (size_t i = 0; i < keys.size(); ++i) {
    record_key.resize(prefix_size);
    record_key += keys[i].encoded();
    const auto [winners, epoch] = cache_.Find(record_key);
    if (winners != nullptr) {
      visit(i, winners->offers);
    } else {
      cold.push_back({i, epoch, record_key});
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
        const auto winners = std::make_shared<const Winners>(record);
        visit(cold[i].index, winners->offers);
        cache_.Fill(record_keys[i], cold[i].epoch, winners, winners->bytes);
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

absl::Status EntryTable::Scan(absl::string_view name_space,
                              absl::string_view prefix, absl::string_view after,
                              ScanVisitor visit) const {
  std::string encoded_key(prefix);
  return engine_.Scan(
      Space::kRecords, TablePrefix(Table::kEntries, name_space) + encoded_key,
      after, [&](absl::string_view position, absl::string_view value) {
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
  for (const absl::string_view key : record_keys_)
    table_.cache_.Invalidate(key);
}

absl::Status EntryTable::Update::Apply(const Reader& reader, Editor edit,
                                       Batch& batch) const {
  using ProducerAndArch = std::pair<absl::string_view, absl::string_view>;
  absl::flat_hash_map<ProducerAndArch, int64_t> added;
  KeyRecord record;
  RETURN_IF_ERROR(reader.MultiGet(
      record_keys_, [&](size_t i, std::optional<absl::string_view> value) {
        RETURN_IF_ERROR(ParseRecord(value.value_or(""), record));
        const int entries_before = record.entries_size();
        record.set_version(record.version() + 1);
        if (!edit(i, record)) return absl::OkStatus();

        const absl::string_view key = record_keys_[i].substr(prefix_.size());
        std::string bytes = record.SerializeAsString();
        RETURN_IF_ERROR(CheckLimits(record, bytes.size(), key));
        batch.Put(Space::kRecords, std::string(record_keys_[i]),
                  std::move(bytes));
        const KeyParts parts = KeyParts::Decode(key);
        added[{parts.producer, parts.arch}] +=
            record.entries_size() - entries_before;
        return absl::OkStatus();
      }));
  for (const auto& [counter, amount] : added) {
    CountEntries(name_space_, counter.first, counter.second, amount, batch);
  }
  return absl::OkStatus();
}

}  // namespace tunebank
