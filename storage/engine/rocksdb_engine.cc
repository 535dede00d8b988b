#include "storage/engine/rocksdb_engine.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <functional>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "storage/engine/key_locks.h"
#include "storage/engine/reopening_engine.h"
#include "util/random.h"
#include "util/status_macros.h"
#include "util/threads.h"

namespace tunebank {
namespace {

using Families =
    std::vector<rocksdb::ColumnFamilyHandle*>;  // Records, then chunks.

rocksdb::Slice ToSlice(absl::string_view bytes) {
  return {bytes.data(), bytes.size()};
}

absl::string_view ToView(const rocksdb::Slice& slice) {
  return {slice.data(), slice.size()};
}

absl::Status ToStatus(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return {status.IsCorruption() ? absl::StatusCode::kDataLoss
          : status.IsNoSpace()  ? absl::StatusCode::kResourceExhausted
                                : absl::StatusCode::kUnavailable,
          "storage: " + status.ToString()};
}

// Linear when all but a short tail is in order already.
template <typename T, typename Less = std::less<>>
void SortTail(std::vector<T>& items, Less less = {}) {
  const auto tail = std::is_sorted_until(items.begin(), items.end(), less);
  std::sort(tail, items.end(), less);
  std::inplace_merge(items.begin(), tail, items.end(), less);
}

class CounterMerge : public rocksdb::AssociativeMergeOperator {
 public:
  const char* Name() const override { return "tunebank.Counter"; }

  bool Merge(const rocksdb::Slice& /*key*/, const rocksdb::Slice* count,
             const rocksdb::Slice& amount, std::string* sum,
             rocksdb::Logger* /*logger*/) const override {
    *sum =
        EncodeCounter((count == nullptr ? 0 : DecodeCounter(ToView(*count))) +
                      DecodeCounter(ToView(amount)));
    return true;
  }
};

// RocksDB's own logger writes a file and, in Debian's build, aborts the process
// when the disk is full.
class ForwardingLogger : public rocksdb::Logger {
 public:
  explicit ForwardingLogger(std::function<void(absl::string_view)> warn)
      : warn_(std::move(warn)) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}

  void Logv(rocksdb::InfoLogLevel level, const char* format,
            va_list arguments) override {
    if (!warn_ || level < rocksdb::ERROR_LEVEL || level > rocksdb::FATAL_LEVEL)
      return;
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    warn_(line.data());
  }

 private:
  const std::function<void(absl::string_view)> warn_;
};

// Knows the failure, if any, after which RocksDB takes no writes.
class FailureListener : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    Set(ToStatus(*error));
  }
  // After that, version 7 may go on with a log that has failed, and abort.
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/,
                            rocksdb::Status /*error*/,
                            bool* recovers) override {
    *recovers = false;
  }

  void Set(absl::Status failure) {
    const absl::MutexLock lock(&mutex_);
    failure_ = std::move(failure);
  }
  absl::Status Get() const {
    const absl::MutexLock lock(&mutex_);
    return failure_;
  }

 private:
  mutable absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

rocksdb::ColumnFamilyOptions RecordOptions() {
  // Small, because the hot caches above the engine keep what is read often.
  constexpr size_t kBlockCacheBytes = size_t{16} << 20;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_size = size_t{8} << 10;
  table.checksum = rocksdb::kXXH3;

  rocksdb::ColumnFamilyOptions family;
  family.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  family.merge_operator = std::make_shared<CounterMerge>();
  // Or reading a counter takes a step for each increment.
  family.max_successive_merges = 256;
  // Records are mostly hexadecimal hashes, which LZ4 cannot shrink, in text
  // that they all share.
  family.compression = rocksdb::kZSTD;
  family.compression_opts.level = 1;
  family.compression_opts.max_dict_bytes = 4 << 10;
  family.compression_opts.zstd_max_train_bytes = 200 << 10;
  family.compression_opts.max_dict_buffer_bytes = 4 << 20;
  family.compression_opts.use_zstd_dict_trainer = false;
  family.write_buffer_size = size_t{32} << 20;
  family.level_compaction_dynamic_level_bytes = true;
  family.memtable_whole_key_filtering = true;
  family.memtable_prefix_bloom_size_ratio = 0.02;
  return family;
}

rocksdb::ColumnFamilyOptions ChunkOptions() {
  rocksdb::ColumnFamilyOptions family;
  family.compression = rocksdb::kNoCompression;
  family.write_buffer_size = size_t{8} << 20;
  family.enable_blob_files = true;
  family.min_blob_size = 4096;
  family.enable_blob_garbage_collection = true;
  return family;
}

// Reads at a snapshot or, with none, the latest state.
template <typename Interface>
class RocksDbReader : public Interface {
 public:
  absl::StatusOr<std::optional<std::string>> Get(
      Space space, absl::string_view key) const override {
    std::string value;
    const rocksdb::Status status =
        db_.Get(read_options_, Family(space), ToSlice(key), &value);
    if (status.IsNotFound()) return std::nullopt;
    RETURN_IF_ERROR(ToStatus(status));
    return value;
  }

  absl::Status MultiGet(absl::Span<const absl::string_view> keys,
                        Reader::KeyVisitor visit) const override {
    constexpr size_t kRun = 32;  // What RocksDB handles without allocating.
    std::array<rocksdb::Slice, kRun> slices;
    std::array<rocksdb::PinnableSlice, kRun> values;
    std::array<rocksdb::Status, kRun> statuses;
    for (size_t first = 0; first < keys.size(); first += kRun) {
      const auto run = keys.subspan(first, kRun);
      std::transform(run.begin(), run.end(), slices.begin(), ToSlice);
      db_.MultiGet(read_options_, Family(Space::kRecords), run.size(),
                   slices.data(), values.data(), statuses.data(),
                   std::is_sorted(run.begin(), run.end()));
      for (size_t i = 0; i < run.size(); ++i) {
        std::optional<absl::string_view> value;
        if (!statuses[i].IsNotFound()) {
          RETURN_IF_ERROR(ToStatus(statuses[i]));
          value = ToView(values[i]);
        }
        RETURN_IF_ERROR(visit(first + i, value));
        values[i].Reset();
      }
    }
    return absl::OkStatus();
  }

  absl::Status Scan(Space space, absl::string_view prefix,
                    absl::string_view after,
                    Reader::ScanVisitor visit) const override {
    const std::string end = EndOfPrefix(prefix);
    const rocksdb::Slice bound = end;
    rocksdb::ReadOptions options = read_options_;
    options.iterate_upper_bound = end.empty() ? nullptr : &bound;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> cursor(
        db_.NewIterator(options, Family(space)));
    for (cursor->Seek(absl::StrCat(prefix, after) + '\0'); cursor->Valid();
         cursor->Next()) {
      ASSIGN_OR_RETURN(const bool more,
                       visit(ToView(cursor->key()).substr(prefix.size()),
                             ToView(cursor->value())));
      if (!more) break;
    }
    return ToStatus(cursor->status());
  }

 protected:
  RocksDbReader(rocksdb::DB& db, Families families)
      : db_(db), families_(std::move(families)) {}

  rocksdb::ColumnFamilyHandle* Family(Space space) const {
    return families_[space == Space::kChunks ? 1 : 0];
  }

  rocksdb::DB& db_;
  const Families families_;
  rocksdb::ReadOptions read_options_;
};

class RocksDbSnapshot : public RocksDbReader<Reader> {
 public:
  RocksDbSnapshot(rocksdb::DB& db, Families families)
      : RocksDbReader(db, std::move(families)), snapshot_(&db) {
    read_options_.snapshot = snapshot_.snapshot();
  }

 private:
  rocksdb::ManagedSnapshot snapshot_;
};

class RocksDbEngine : public RocksDbReader<Engine> {
 public:
  RocksDbEngine(std::unique_ptr<rocksdb::DB> db, Families families,
                std::filesystem::path incoming, const RocksDbOptions& options,
                FailureListener& failure)
      : RocksDbReader(*db, std::move(families)),
        owned_db_(std::move(db)),
        incoming_(std::move(incoming)),
        options_(options),
        failure_(failure) {}

  ~RocksDbEngine() override {
    for (rocksdb::ColumnFamilyHandle* family : families_) {
      db_.DestroyColumnFamilyHandle(family);
    }
  }

  std::unique_ptr<Reader> NewSnapshot() const override {
    return std::make_unique<RocksDbSnapshot>(db_, families_);
  }

  absl::Status Transact(std::vector<absl::string_view> guarded,
                        Decision decide) override {
    SortTail(guarded);
    const KeyLocks::Claim claim(locks_, guarded);
    Batch batch;
    RETURN_IF_ERROR(decide(*this, batch));
    if (batch.changes().empty()) return absl::OkStatus();
    return ShouldIngest(batch) ? Ingest(batch) : Write(batch, /*sync=*/true);
  }

  absl::Status Stage(const Batch& batch) override {
    return Write(batch, /*sync=*/false);
  }

  EngineHealth Health() const override {
    EngineHealth health = {.writes = failure_.Get()};
    using Properties = rocksdb::DB::Properties;
    for (const std::string& name :
         {Properties::kTotalSstFilesSize, Properties::kTotalBlobFileSize,
          Properties::kCurSizeAllMemTables}) {
      uint64_t bytes = 0;
      if (db_.GetAggregatedIntProperty(name, &bytes))
        health.used_bytes += bytes;
    }
    std::error_code error;
    health.free_bytes = std::filesystem::space(incoming_, error).available;
    return health;
  }

  absl::Status Reclaim(Space space) override {
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    // Files of chunks go when nothing in them is left. Copying the rest would
    // take room.
    options.blob_garbage_collection_policy =
        rocksdb::BlobGarbageCollectionPolicy::kDisable;
    return ToStatus(db_.CompactRange(options, Family(space), nullptr, nullptr));
  }

 private:
  absl::Status Write(const Batch& batch, bool sync) {
    rocksdb::WriteBatch writes;
    for (const auto& [action, space, key, value] : batch.changes()) {
      RETURN_IF_ERROR(ToStatus(action == Batch::Action::kPut
                                   ? writes.Put(Family(space), key, value)
                               : action == Batch::Action::kDelete
                                   ? writes.Delete(Family(space), key)
                                   : writes.Merge(Family(space), key, value)));
    }
    rocksdb::WriteOptions options;
    options.sync = sync;
    return ToStatus(db_.Write(options, &writes));
  }

  bool ShouldIngest(const Batch& batch) const {
    return batch.changes().size() >= options_.min_changes_to_ingest &&
           std::all_of(batch.changes().begin(), batch.changes().end(),
                       [](const Batch::Change& change) {
                         return change.space != Space::kChunks;
                       });
  }

  // The files are written at once, and RocksDB takes all of them or none.
  absl::Status Ingest(const Batch& batch) {
    std::vector<const Batch::Change*> changes;
    changes.reserve(batch.changes().size());
    for (const Batch::Change& change : batch.changes())
      changes.push_back(&change);
    SortTail(changes,
             [](const auto* a, const auto* b) { return a->key < b->key; });

    const ParallelRuns runs(changes.size(), 2 * options_.min_changes_to_ingest);
    std::vector<std::string> paths(runs.count());
    for (std::string& path : paths) path = incoming_ / (RandomHex(8) + ".sst");
    const absl::Cleanup remove_leftovers = [&paths] {
      std::error_code ignored;
      for (const std::string& path : paths)
        std::filesystem::remove(path, ignored);
    };
    RETURN_IF_ERROR(runs.ForEach([&](size_t run, size_t first, size_t size) {
      return WriteSortedFile(absl::MakeConstSpan(changes).subspan(first, size),
                             paths[run]);
    }));
    // The batch may refer to what was staged, and the files bypass the log.
    RETURN_IF_ERROR(ToStatus(db_.SyncWAL()));
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    return ToStatus(
        db_.IngestExternalFile(Family(Space::kRecords), paths, options));
  }

  absl::Status WriteSortedFile(absl::Span<const Batch::Change* const> changes,
                               const std::string& path) const {
    rocksdb::ColumnFamilyHandle* family = Family(Space::kRecords);
    rocksdb::Options options = db_.GetOptions(family);
    // A client is waiting. A later compaction packs the file more tightly.
    options.compression = rocksdb::kLZ4Compression;
    options.compression_opts = {};
    rocksdb::SstFileWriter file(rocksdb::EnvOptions(), options, family,
                                /*invalidate_page_cache=*/false);
    RETURN_IF_ERROR(ToStatus(file.Open(path)));
    for (const Batch::Change* change : changes) {
      const auto& [action, space, key, value] = *change;
      RETURN_IF_ERROR(ToStatus(
          action == Batch::Action::kPut      ? file.Put(key, value)
          : action == Batch::Action::kDelete ? file.Delete(key)
                                             : file.Merge(key, value)));
    }
    return ToStatus(file.Finish());
  }

  const std::unique_ptr<rocksdb::DB> owned_db_;
  const std::filesystem::path incoming_;  // Sorted files on their way in.
  const RocksDbOptions options_;
  FailureListener& failure_;  // The database owns it.
  KeyLocks locks_;
};

absl::StatusOr<std::unique_ptr<Engine>> OpenOnce(
    const std::filesystem::path& folder, const RocksDbOptions& options) {
  rocksdb::DBOptions db_options;
  db_options.create_if_missing = true;
  db_options.create_missing_column_families = true;
  // The default stops at a damaged log record, and silently drops the
  // acknowledged writes after it.
  db_options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  db_options.max_bgerror_resume_count = 0;
  db_options.max_total_wal_size = size_t{128} << 20;
  db_options.info_log = std::make_shared<ForwardingLogger>(options.warn);

  if (options.environment != nullptr) db_options.env = options.environment;
  const auto failure = std::make_shared<FailureListener>();
  db_options.listeners.push_back(failure);
#if ROCKSDB_MAJOR >= 11
  std::unique_ptr<rocksdb::DB> opened;
#else
  rocksdb::DB* opened = nullptr;
#endif
  Families families;
  RETURN_IF_ERROR(ToStatus(
      rocksdb::DB::Open(db_options, folder,
                        {{rocksdb::kDefaultColumnFamilyName, RecordOptions()},
                         {"chunks", ChunkOptions()}},
                        &families, &opened)));
  const std::filesystem::path incoming = folder / "incoming";
  auto engine = std::make_unique<RocksDbEngine>(
      std::unique_ptr<rocksdb::DB>(std::exchange(opened, nullptr)),
      std::move(families), incoming, options, *failure);

  std::error_code error;
  remove_all(incoming, error);
  if (!error) create_directory(incoming, error);
  if (error) {
    return absl::UnavailableError(
        absl::StrCat(incoming.string(), ": ", error.message()));
  }
  return engine;
}

bool DiskWorks(const std::filesystem::path& folder, rocksdb::Env* environment) {
  // Opening writes the log out as tables.
  constexpr uint64_t kRoomToOpen = uint64_t{64} << 20;
  std::error_code error;
  return std::filesystem::space(folder, error).available >= kRoomToOpen &&
         rocksdb::WriteStringToFile(
             environment == nullptr ? rocksdb::Env::Default() : environment,
             std::string(4096, ' '), folder / "incoming" / "probe",
             /*should_sync=*/true)
             .ok();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenRocksDbEngine(
    const std::filesystem::path& folder, const RocksDbOptions& options) {
  return OpenReopeningEngine(
      [=] { return OpenOnce(folder, options); },
      [=] { return DiskWorks(folder, options.environment); });
}

}  // namespace tunebank
