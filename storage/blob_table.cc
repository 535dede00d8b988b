#include "storage/blob_table.h"

#include <queue>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "storage/counters.h"
#include "storage/records.h"
#include "util/compression.h"

namespace tunebank {
namespace {

// A larger value is a chunk, under its record's key.
constexpr size_t kInlineBlobBytes = 4 * limits::kKiB;

std::string BlobKey(absl::string_view name_space, absl::string_view name) {
  return absl::StrCat(TablePrefix(Table::kBlobs, name_space), name);
}

bool IsChunk(const BlobRecord& record) {
  return record.size_bytes() != record.value().size();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const BlobTable::Value>> BlobTable::Get(
    absl::string_view name_space, absl::string_view name) {
  const std::string key = BlobKey(name_space, name);
  LastRead(key).store(absl::ToUnixMicros(absl::Now()),
                      std::memory_order_relaxed);
  return cache_.FindOrLoad(
      key,
      [&] {
        absl::StatusOr<Value> value = Read(*engine_.NewSnapshot(), key);
        if (value.ok() && value->has_value()) mask_(name, **value);
        return value;
      },
      [](const Value& value) { return value.has_value() ? value->size() : 0; });
}

class BlobTable::Change : public Step {
 public:
  Change(BlobTable& table, absl::string_view name_space, absl::string_view name,
         std::optional<absl::string_view> value)
      : table_(table),
        name_space_(name_space),
        key_(BlobKey(name_space, name)),
        deletes_(!value.has_value()) {
    std::string bytes(value.value_or(""));
    table.mask_(name, bytes);
    record_.set_size_bytes(bytes.size());
    record_.set_unix_micros(absl::ToUnixMicros(absl::Now()));
    if (bytes.size() <= kInlineBlobBytes) record_.set_value(bytes);
    if (IsChunk(record_)) frame_ = Compress(bytes);
  }
  ~Change() override { table_.cache_.Invalidate(key_); }

  bool existed() const { return existed_; }

  std::vector<absl::string_view> Guarded() const override { return {key_}; }

  absl::Status Decide(const Reader& reader, Batch& batch) override {
    ASSIGN_OR_RETURN(const auto stored, GetRecord<BlobRecord>(reader, key_));
    existed_ = stored.has_value();
    const BlobRecord& old = existed_ ? *stored : BlobRecord::default_instance();
    if (!deletes_) {
      batch.Put(Space::kRecords, key_, record_.SerializeAsString());
    } else if (existed_) {
      batch.Delete(Space::kRecords, key_);
    }
    if (IsChunk(record_)) {
      batch.Put(Space::kChunks, key_, frame_);
    } else if (IsChunk(old)) {
      batch.Delete(Space::kChunks, key_);
    }
    CountBlobs(name_space_, (deletes_ ? 0 : 1) - (existed_ ? 1 : 0),
               static_cast<int64_t>(record_.size_bytes() - old.size_bytes()),
               batch);
    return absl::OkStatus();
  }

 private:
  BlobTable& table_;
  const std::string name_space_;
  const std::string key_;
  const bool deletes_;
  BlobRecord record_;
  std::string frame_;
  bool existed_ = false;
};

absl::StatusOr<bool> BlobTable::Set(absl::string_view name_space,
                                    absl::string_view name,
                                    std::optional<absl::string_view> value) {
  Change change(*this, name_space, name, value);
  RETURN_IF_ERROR(TransactStep(engine_, change));
  return change.existed();
}

std::unique_ptr<Step> BlobTable::PrepareSet(absl::string_view name_space,
                                            absl::string_view name,
                                            absl::string_view value) {
  return std::make_unique<Change>(*this, name_space, name, value);
}

class BlobTable::Deletion : public Step {
 public:
  Deletion(BlobTable& table, absl::string_view name_space,
           std::vector<std::string> keys)
      : table_(table), name_space_(name_space), keys_(std::move(keys)) {}
  ~Deletion() override {
    for (const std::string& key : keys_) table_.cache_.Invalidate(key);
  }

  std::vector<absl::string_view> Guarded() const override {
    return {keys_.begin(), keys_.end()};
  }

  absl::Status Decide(const Reader& reader, Batch& batch) override {
    BlobRecord blob;
    return reader.MultiGet(
        Guarded(), [&](size_t i, std::optional<absl::string_view> stored) {
          if (!stored.has_value()) return absl::OkStatus();
          RETURN_IF_ERROR(ParseRecord(*stored, blob));
          batch.Delete(Space::kRecords, keys_[i]);
          if (IsChunk(blob)) batch.Delete(Space::kChunks, keys_[i]);
          CountBlobs(name_space_, -1, -static_cast<int64_t>(blob.size_bytes()),
                     batch);
          return absl::OkStatus();
        });
  }

 private:
  BlobTable& table_;
  const std::string name_space_;
  const std::vector<std::string> keys_;
};

absl::StatusOr<std::unique_ptr<Step>> BlobTable::PrepareDeletion(
    absl::string_view name_space, absl::string_view prefix) {
  const std::string start = BlobKey(name_space, prefix);
  std::vector<std::string> keys;
  RETURN_IF_ERROR(
      engine_.Scan(Space::kRecords, start, "",
                   [&](absl::string_view rest, absl::string_view /*value*/) {
                     keys.push_back(absl::StrCat(start, rest));
                     return true;
                   }));
  return std::make_unique<Deletion>(*this, name_space, std::move(keys));
}

absl::StatusOr<uint64_t> BlobTable::Evict(absl::string_view name_space,
                                          uint64_t bytes) {
  const std::string prefix = BlobKey(name_space, "");
  // The oldest so far that come to `bytes`, with the newest of them on top.
  std::priority_queue<std::tuple<int64_t, uint64_t, std::string>> oldest;
  uint64_t held = 0;
  RETURN_IF_ERROR(ScanRecords<BlobRecord>(
      engine_, prefix, "", [&](absl::string_view name, const BlobRecord& blob) {
        oldest.emplace(std::max(blob.unix_micros(),
                                LastRead(absl::StrCat(prefix, name)).load()),
                       blob.size_bytes(), name);
        for (held += blob.size_bytes();
             held - std::get<1>(oldest.top()) >= bytes; oldest.pop())
          held -= std::get<1>(oldest.top());
        return true;
      }));
  const uint64_t count = oldest.size();
  for (; !oldest.empty(); oldest.pop())
    RETURN_IF_ERROR(
        Set(name_space, std::get<2>(oldest.top()), std::nullopt).status());
  return count;
}

std::atomic<int64_t>& BlobTable::LastRead(absl::string_view key) {
  return last_reads_[absl::HashOf(key) % last_reads_.size()];
}

absl::StatusOr<BlobTable::Value> BlobTable::Read(const Reader& snapshot,
                                                 const std::string& key) {
  ASSIGN_OR_RETURN(std::optional<BlobRecord> record,
                   GetRecord<BlobRecord>(snapshot, key));
  if (!record.has_value()) return Value();
  if (!IsChunk(*record)) return Value(std::move(*record->mutable_value()));
  ASSIGN_OR_RETURN(const Value frame, snapshot.Get(Space::kChunks, key));
  ASSIGN_OR_RETURN(std::string bytes,
                   Decompress(frame.value_or(""), record->size_bytes()));
  return Value(std::move(bytes));
}

}  // namespace tunebank
