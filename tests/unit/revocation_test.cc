#include <random>
#include <string>
#include <vector>

#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

constexpr int kPoisonedShapes = 40;

class RevocationTest : public testing::TestWithParam<int> {
 protected:
  int Below(int count) { return static_cast<int>(random_() % count); }

  static Selector Shape(int number) {
    return Gemm({.signature = absl::StrCat("M=", number)});
  }

  // Few configs and times, so that uploads often share one or both.
  v1::Measurement RandomResult() {
    v1::Measurement result =
        Measured(absl::StrCat("c", Below(5)), Below(6) * 10,
                 Below(12) == 0 ? v1::OUTCOME_INCORRECT : v1::OUTCOME_OK);
    if (Below(8) == 0) {
      v1::Candidate& failed = *result.add_candidates();
      failed.set_config(absl::StrCat("c", Below(5)));
      failed.set_outcome(v1::OUTCOME_FAILED);
    }
    return result;
  }

  std::vector<TestRow> RandomRows() {
    std::vector<TestRow> rows;
    rows.reserve(kPoisonedShapes);
    for (int i = 0; i < kPoisonedShapes; ++i)
      rows.push_back({Shape(Below(kPoisonedShapes)), RandomResult()});
    return rows;
  }

  v1::Mode RandomMode() { return static_cast<v1::Mode>(Below(3)); }

  v1::Counts Upload(const std::string& name, const std::vector<TestRow>& rows,
                    v1::Mode mode) {
    v1::PushBundleRequest::Header header;
    header.set_name(name);
    header.mutable_options()->set_mode(mode);
    header.mutable_options()->set_writer(name + "@host");
    return server_.Push(rows, header).value().counts();
  }

  std::vector<std::string> Winners() {
    std::vector<std::string> winners;
    for (int i = 0; i < kPoisonedShapes; ++i) {
      const v1::Answer answer = server_.Get(Shape(i));
      winners.push_back(
          absl::StrCat(i, " ", answer.config(), " ", answer.time_us()));
    }
    return winners;
  }

  uint64_t Perform(const v1::Act& act, bool dry_run = false) {
    v1::PerformActRequest request;
    *request.mutable_act() = act;
    request.set_dry_run(dry_run);
    return server_.connection().Call(request).value().act().id();
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  TestServer server_;
};

TEST_P(RevocationTest, OneActRestoresEveryWinnerAndTheSameUploadChangesNone) {
  for (int i = 0; i < 4; ++i) Upload("good", RandomRows(), RandomMode());
  const std::vector<std::string> healthy = Winners();
  const std::vector<TestRow> poison = RandomRows();
  const v1::Mode mode =
      GetParam() % 2 == 0 ? v1::MODE_REPLACE : v1::MODE_IMPROVE;
  Upload("poison", poison, mode);
  const std::vector<std::string> poisoned = Winners();
  ASSERT_NE(poisoned, healthy);

  v1::Act revoke;
  if (GetParam() % 3 == 0) {
    revoke.mutable_revocation()->set_writer("poison@host");
  } else {
    revoke.mutable_revocation()->mutable_bundle()->set_name("poison");
  }
  Perform(revoke, /*dry_run=*/true);
  EXPECT_EQ(Winners(), poisoned);
  v1::Act undo;
  undo.set_undo(Perform(revoke));
  EXPECT_EQ(Winners(), healthy);
  Perform(undo);
  EXPECT_EQ(Winners(), poisoned);
  Perform(revoke);

  for (const char* name : {"poison", "renamed"}) {
    const v1::Counts counts = Upload(name, poison, mode);
    EXPECT_EQ(counts.added() + counts.replaced(), 0);
    EXPECT_EQ(Winners(), healthy);
  }
  server_.Stop();
  server_.Start();
  EXPECT_EQ(Winners(), healthy);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RevocationTest, testing::Range(0, 12));

}  // namespace

}  // namespace tunebank
