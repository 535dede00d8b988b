// The store under a disk that fails, fills up or loses power.

#include <cstdlib>
#include <optional>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "storage/engine/rocksdb_engine.h"
#include "storage/integrity.h"
#include "tests/unit/faulty_disk.h"
#include "tests/unit/test_bank.h"

namespace tunebank {
namespace {

using Fault = FaultyDisk::Fault;

// Every operation is tried in the long form, and some in the short.
int SweepStep() {
  return std::getenv("TUNEBANK_TEST_LONG") == nullptr ? 11 : 1;
}

// An engine that acknowledges without syncing.
class CarelessEngine : public Engine {
 public:
  explicit CarelessEngine(std::unique_ptr<Engine> real)
      : real_(std::move(real)) {}

  absl::StatusOr<std::optional<std::string>> Get(
      Space space, absl::string_view key) const override {
    return real_->Get(space, key);
  }
  absl::Status MultiGet(absl::Span<const absl::string_view> keys,
                        KeyVisitor visit) const override {
    return real_->MultiGet(keys, visit);
  }
  absl::Status Scan(Space space, absl::string_view prefix,
                    absl::string_view after, ScanVisitor visit) const override {
    return real_->Scan(space, prefix, after, visit);
  }
  std::unique_ptr<Reader> NewSnapshot() const override {
    return real_->NewSnapshot();
  }
  absl::Status Stage(const Batch& batch) override {
    return real_->Stage(batch);
  }
  EngineHealth Health() const override { return real_->Health(); }
  absl::Status Transact(std::vector<absl::string_view> /*guarded*/,
                        Decision decide) override {
    Batch batch;
    RETURN_IF_ERROR(decide(*real_, batch));
    return Stage(batch);
  }

 private:
  const std::unique_ptr<Engine> real_;
};

std::unique_ptr<Engine> OpenOn(const FaultyDisk& disk,
                               const TempFolder& folder) {
  return OpenRocksDbEngine(folder.path(), {.min_changes_to_ingest = 30,
                                           .environment = disk.environment()})
      .value();
}

// Writes until the fault and beyond, cuts the power, and returns how many
// acknowledged writes are lost; or nullopt if the writes ended before the
// fault.
std::optional<int> LostWrites(Fault fault, int operations, bool syncs = true) {
  constexpr int kWrites = 4 * TestBank::kKinds;
  const TempFolder folder;
  FaultyDisk disk;
  std::vector<bool> acknowledged;
  {
    std::unique_ptr<Engine> engine = OpenOn(disk, folder);
    TestBank bank(syncs ? std::move(engine)
                        : std::make_unique<CarelessEngine>(std::move(engine)));
    disk.Schedule(fault, operations);
    for (int number = 0; number < kWrites; ++number) {
      acknowledged.push_back(bank.Write(number).ok());
      if (number == kWrites / 2 && syncs)
        bank.bank().engine->Reclaim(Space::kChunks).IgnoreError();
      bank.bank().engine->Recover();
    }
    if (!disk.has_struck()) return std::nullopt;
  }
  disk.DropUnsynced();
  TestBank bank(OpenOn(disk, folder));
  EXPECT_THAT(CheckStore(*bank.bank().engine).value().problems(), IsEmpty());
  int lost = 0;
  for (int number = 0; number < kWrites; ++number)
    lost += !bank.Has(number) && acknowledged[number] ? 1 : 0;
  return lost;
}

class DiskFaultTest : public testing::TestWithParam<Fault> {};

TEST_P(DiskFaultTest, AtNoMomentIsAnAcknowledgedWriteLost) {
  int operations = 0;
  for (std::optional<int> lost; (lost = LostWrites(GetParam(), operations));
       operations += SweepStep())
    EXPECT_EQ(lost, 0) << "with the fault after " << operations
                       << " operations";
  EXPECT_GT(operations, 50);
  RecordProperty("operations", operations);
}

INSTANTIATE_TEST_SUITE_P(Faults, DiskFaultTest,
                         testing::Values(Fault::kPowerCut, Fault::kOneError,
                                         Fault::kFull));

TEST(DurabilityTest, WithoutSyncsAPowerCutLosesWrites) {
  EXPECT_GT(LostWrites(Fault::kPowerCut, 15, /*syncs=*/false), 0);
}

TEST(DurabilityTest, OnAFullDiskReadsGoOnAndWritesResume) {
  const TempFolder folder;
  FaultyDisk disk;
  TestBank bank(OpenOn(disk, folder));
  Engine& engine = *bank.bank().engine;
  ASSERT_OK(bank.Write(3));
  disk.Schedule(Fault::kFull, 0);
  EXPECT_TRUE(Fails(bank.Write(4), absl::StatusCode::kResourceExhausted));
  EXPECT_FALSE(engine.Health().writes.ok());
  EXPECT_TRUE(bank.Has(3));
  disk.Mend();
  for (const absl::Time end = absl::Now() + absl::Minutes(1);
       !bank.Write(8).ok() && absl::Now() < end;
       absl::SleepFor(absl::Milliseconds(20)))
    engine.Recover();
  EXPECT_TRUE(bank.Has(8));
  engine.Recover();
  ASSERT_OK(engine.Health().writes);
}

TEST(IntegrityTest, ARecordOrAChunkThatGoesMissingIsReported) {
  const TempFolder folder;
  TestBank bank(OpenRocksDbEngine(folder.path()).value());
  Engine& engine = *bank.bank().engine;
  for (int number = 0; number < TestBank::kKinds; ++number)
    ASSERT_OK(bank.Write(number));
  Batch all;
  for (const Space space : {Space::kRecords, Space::kChunks}) {
    ASSERT_OK(engine.Scan(
        space, "", "", [&](absl::string_view key, absl::string_view value) {
          all.Put(space, std::string(key), std::string(value));
          return true;
        }));
  }
  ASSERT_GT(all.changes().size(), 50);
  for (const Batch::Change& record : all.changes()) {
    // Nothing says that a trace must have a link.
    if (record.space == Space::kRecords && record.key[0] == 'l') continue;
    Batch damage;
    damage.Delete(record.space, record.key);
    ASSERT_OK(engine.Stage(damage));
    EXPECT_GT(CheckStore(engine).value().problem_count(), 0) << record.key;
    ASSERT_OK(engine.Stage(all));
  }
  EXPECT_THAT(CheckStore(engine).value().problems(), IsEmpty());
}

TEST(RetentionTest, OldTracesAndVersionsGoButNeverTheLatest) {
  const TempFolder folder;
  TestBank bank(OpenRocksDbEngine(folder.path()).value(),
                {.trace_days = 7, .bundle_days = 7});
  ASSERT_OK(bank.Write(3));
  ASSERT_OK(bank.Write(3));  // A second version, since its trace differs.
  const auto totals_after = [&](int days) {
    EXPECT_TRUE(
        bank.bank().retention.Prune(absl::Now() + absl::Hours(24 * days)).ok());
    const v1::Stats stats = bank.bank().usage.GetStats(bank.caller()).value();
    return std::pair(stats.bundle_versions(), stats.trace_bytes() != 0);
  };
  EXPECT_THAT(totals_after(6), testing::Pair(2, true));
  EXPECT_THAT(totals_after(8), testing::Pair(1, false));
  EXPECT_TRUE(bank.Has(3));
  EXPECT_THAT(CheckStore(*bank.bank().engine).value().problems(), IsEmpty());
}

}  // namespace

}  // namespace tunebank
