// The contract of storage/engine/engine.h, which every engine must pass.

#include "storage/engine/engine.h"

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "storage/engine/postgres_engine.h"
#include "storage/engine/postgres_session.h"
#include "storage/engine/rocksdb_engine.h"
#include "tests/unit/support.h"
#include "util/hash.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

struct EngineKind {
  const char* name;
  std::unique_ptr<Engine> (*open)(const std::filesystem::path& folder);
};

class EngineTest : public testing::TestWithParam<EngineKind> {
 protected:
  void Reopen() {
    engine_.reset();
    engine_ = GetParam().open(folder_.path());
  }

  void Commit(const std::function<void(Batch&)>& fill) {
    ASSERT_OK(engine_->Transact({}, [&](const Reader&, Batch& batch) {
      fill(batch);
      return absl::OkStatus();
    }));
  }

  void Set(const std::string& key, const std::string& value) {
    Commit([&](Batch& batch) { batch.Put(Space::kRecords, key, value); });
  }

  static std::string Value(const Reader& reader, const std::string& key,
                           Space space = Space::kRecords) {
    return reader.Get(space, key).value().value_or("absent");
  }

  std::vector<std::string> Suffixes(const std::string& prefix,
                                    const std::string& after,
                                    size_t most = 100) {
    std::vector<std::string> suffixes;
    EXPECT_TRUE(engine_
                    ->Scan(Space::kRecords, prefix, after,
                           [&](absl::string_view suffix, absl::string_view) {
                             suffixes.emplace_back(suffix);
                             return suffixes.size() < most;
                           })
                    .ok());
    return suffixes;
  }

  TempFolder folder_;
  std::unique_ptr<Engine> engine_ = GetParam().open(folder_.path());
};

TEST_P(EngineTest, KeepsWhatWasCommittedOrStagedBeforeIt) {
  Batch staged;
  staged.Put(Space::kChunks, "k", "chunk");
  ASSERT_OK(engine_->Stage(staged));
  Set("gone", "1");
  Commit([](Batch& batch) {
    batch.Put(Space::kRecords, "k", "record");
    batch.Put(Space::kRecords, "empty", "");
    batch.Delete(Space::kRecords, "gone");
  });
  Reopen();
  EXPECT_EQ(Value(*engine_, "k"), "record");
  EXPECT_EQ(Value(*engine_, "k", Space::kChunks), "chunk");
  EXPECT_EQ(Value(*engine_, "empty"), "");
  EXPECT_EQ(Value(*engine_, "gone"), "absent");
}

TEST_P(EngineTest, AFailedDecisionAppliesNothing) {
  const absl::Status status =
      engine_->Transact({"k"}, [](const Reader&, Batch& batch) {
        batch.Put(Space::kRecords, "k", "v");
        return absl::AbortedError("changed my mind");
      });
  EXPECT_TRUE(Fails(status, absl::StatusCode::kAborted, "changed my mind"));
  EXPECT_EQ(Value(*engine_, "k"), "absent");
}

TEST_P(EngineTest, ScansAPrefixInByteOrder) {
  for (const char* key : {"b\xFF", "a1", "b2", "c", "b10", "b\xFF\xFF"})
    Set(key, "");
  EXPECT_THAT(Suffixes("b", ""), ElementsAre("10", "2", "\xFF", "\xFF\xFF"));
  EXPECT_THAT(Suffixes("b", "10", 1), ElementsAre("2"));
  EXPECT_THAT(Suffixes("b\xFF", ""), ElementsAre("\xFF"));
  EXPECT_THAT(Suffixes("d", ""), IsEmpty());
}

TEST_P(EngineTest, ListsTheFirstKeysOfEachPrefix) {
  const std::string long_prefix(3000, 'z');
  for (const std::string& key : std::vector<std::string>{
           "a", "a1", "b3", "b1", "b2", "c", long_prefix + "1",
           long_prefix.substr(1) + "y1", long_prefix.substr(1) + "~"})
    Set(key, "");
  std::vector<std::string> prefixes = {"b", long_prefix};
  prefixes.resize(1500, "absent");
  prefixes.emplace_back("a");
  std::vector<std::string> listed;
  ASSERT_OK(engine_->ListKeys(
      prefixes, 2, [&](size_t index, absl::string_view suffix) {
        listed.push_back(absl::StrCat(index, ":", suffix));
      }));
  EXPECT_THAT(listed, ElementsAre("0:1", "0:2", "1:1", "1500:1"));
}

TEST_P(EngineTest, MultiGetVisitsKeysInTheOrderGiven) {
  std::vector<std::string> keys;
  Commit([&](Batch& batch) {
    for (int i = 100; i > 0; --i) {
      keys.push_back(absl::StrCat(i));
      if (i % 2 == 0) batch.Put(Space::kRecords, keys.back(), keys.back());
    }
  });
  size_t visited = 0;
  ASSERT_OK(engine_->MultiGet(
      std::vector<absl::string_view>(keys.begin(), keys.end()),
      [&](size_t i, std::optional<absl::string_view> value) {
        EXPECT_EQ(i, visited++);
        EXPECT_EQ(value.value_or("absent"), i % 2 == 0 ? keys[i] : "absent");
        return absl::OkStatus();
      }));
  EXPECT_EQ(visited, keys.size());
}

TEST_P(EngineTest, ASnapshotIgnoresLaterWrites) {
  Set("k", "old");
  const std::unique_ptr<Reader> snapshot = engine_->NewSnapshot();
  Set("k", "new");
  Set("later", "new");
  EXPECT_EQ(Value(*snapshot, "k"), "old");
  EXPECT_EQ(Value(*snapshot, "later"), "absent");
}

TEST_P(EngineTest, RacingTransactionsLoseNoUpdate) {
  constexpr int kWriters = 6;
  constexpr int kRounds = 10;
  const auto add_one = [](const Reader& reader, Batch& batch) {
    for (const char* key : {"x", "y"}) {
      batch.Put(Space::kRecords, key,
                EncodeCounter(DecodeCounter(Value(reader, key)) + 1));
    }
    batch.Increment("counter", 2);
    return absl::OkStatus();
  };
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int i = 0; i < kWriters; ++i) {
    writers.emplace_back([&, i] {
      std::vector<absl::string_view> guarded = {"x", "y"};
      if (i % 2 == 0) std::swap(guarded[0], guarded[1]);
      for (int round = 0; round < kRounds; ++round)
        ASSERT_OK(engine_->Transact(guarded, add_one));
    });
  }
  writers.clear();
  Reopen();
  EXPECT_EQ(DecodeCounter(Value(*engine_, "x")), kWriters * kRounds);
  EXPECT_EQ(DecodeCounter(Value(*engine_, "y")), kWriters * kRounds);
  EXPECT_EQ(DecodeCounter(Value(*engine_, "counter", Space::kCounters)),
            2 * kWriters * kRounds);
}

TEST_P(EngineTest, ALongTransactionHoldsUpNoOtherKey) {
  absl::Notification deciding;
  absl::Notification other_done;
  const std::jthread slow([&] {
    ASSERT_OK(engine_->Transact({"a", "c"}, [&](const Reader&, Batch&) {
      deciding.Notify();
      EXPECT_TRUE(other_done.WaitForNotificationWithTimeout(absl::Seconds(30)));
      return absl::OkStatus();
    }));
  });
  deciding.WaitForNotification();
  ASSERT_OK(engine_->Transact(
      {"b"}, [](const Reader&, Batch&) { return absl::OkStatus(); }));
  other_done.Notify();
}

TEST_P(EngineTest, LongKeysAndLongScansKeepTheirOrder) {
  std::vector<std::string> suffixes;
  const std::string stem(5000, 'k');
  Commit([&](Batch& batch) {
    for (int i = 1000; i < 4000; ++i)
      batch.Put(Space::kRecords, stem + suffixes.emplace_back(absl::StrCat(i)),
                absl::StrCat(i));
    batch.Put(Space::kRecords, stem.substr(1) + "l", "");
  });
  EXPECT_EQ(Suffixes(stem, "", 5000), suffixes);
  EXPECT_THAT(Suffixes(stem, "3998"), ElementsAre("3999"));
  Commit([&](Batch& batch) { batch.Delete(Space::kRecords, stem + "2000"); });
  EXPECT_EQ(Value(*engine_, stem + "2000"), "absent");
  EXPECT_EQ(Value(*engine_, stem + "2001"), "2001");
}

// Each test has a schema of its own.
std::unique_ptr<Engine> OpenOnPostgres(const std::filesystem::path& folder) {
  const std::string url = std::getenv("TUNEBANK_TEST_POSTGRESQL");
  const std::string schema = absl::StrCat("s", StableHash(folder.string()));
  PostgresSession::Connect(url)
      .value()
      ->Run({{"CREATE SCHEMA IF NOT EXISTS " + schema}})
      .value();
  return OpenPostgresEngine(
             absl::StrCat(url, "?options=-csearch_path%3D", schema), 1)
      .value();
}

// e2e/test_postgresql.py starts a PostgreSQL, and runs these on it.
std::vector<EngineKind> EngineKinds() {
  if (std::getenv("TUNEBANK_TEST_POSTGRESQL") != nullptr)
    return {{"Postgres", OpenOnPostgres}};
  return {
      {"RocksDb",
       [](const std::filesystem::path& folder) {
         return OpenRocksDbEngine(folder).value();
       }},
      {"RocksDbIngestingEveryBatch", [](const std::filesystem::path& folder) {
         return OpenRocksDbEngine(folder, {.min_changes_to_ingest = 1}).value();
       }}};
}

INSTANTIATE_TEST_SUITE_P(Engines, EngineTest, testing::ValuesIn(EngineKinds()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace tunebank
