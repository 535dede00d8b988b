#include <cmath>
#include <set>
#include <thread>

#include "proto/limits.h"
#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

class WinnerTest : public testing::Test {
 protected:
  v1::Verdict Put(const v1::Measurement& measurement,
                  v1::Mode mode = v1::MODE_IMPROVE,
                  const std::string& id = "") {
    return server_.Put(Gemm(), measurement, mode, id).verdict();
  }

  std::string Winner() { return server_.Get(Gemm()).config(); }

  int HistorySize() {
    v1::GetEntriesRequest request;
    Gemm().AddTo(request);
    return server_.connection().Call(request)->entries(0).history_size();
  }

  TestServer server_;
};

TEST_F(WinnerTest, ImprovingTakesMoreThanFivePercent) {
  EXPECT_EQ(Put(Measured("a", 100)), v1::VERDICT_ADDED);
  EXPECT_EQ(Put(Measured("b", 95)), v1::VERDICT_OUTRANKED);
  EXPECT_EQ(Put(Measured("a", 101)), v1::VERDICT_UNCHANGED);
  EXPECT_EQ(Put(Measured("c", 94.9)), v1::VERDICT_REPLACED);
  EXPECT_EQ(Winner(), "c");
}

TEST_F(WinnerTest, TimesThatAreNotPositiveAndFiniteAreUntimed) {
  Put(Measured("timed", 100));
  for (const double time : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_EQ(Put(Measured(absl::StrCat(time), time)), v1::VERDICT_OUTRANKED);
  }
}

TEST_F(WinnerTest, AnUntimedWinnerYieldsToAnythingNew) {
  Put(Measured("a"));
  EXPECT_EQ(Put(Measured("b")), v1::VERDICT_REPLACED);
  EXPECT_EQ(Put(Measured("a")), v1::VERDICT_OUTRANKED);
  EXPECT_EQ(Put(Measured("a", 1000)), v1::VERDICT_REPLACED);
}

TEST_F(WinnerTest, AReplacedResultDoesNotComeBackByItself) {
  Put(Measured("fast", 1));
  EXPECT_EQ(Put(Measured("chosen", 50), v1::MODE_REPLACE),
            v1::VERDICT_REPLACED);
  EXPECT_EQ(Put(Measured("fast", 1)), v1::VERDICT_OUTRANKED);
  EXPECT_EQ(HistorySize(), 2);
}

TEST_F(WinnerTest, ARepeatedIdChangesNothing) {
  Put(Measured("a"), v1::MODE_REPLACE, "first");
  Put(Measured("b"), v1::MODE_REPLACE);
  EXPECT_EQ(Put(Measured("a"), v1::MODE_REPLACE, "first"),
            v1::VERDICT_OUTRANKED);
  EXPECT_EQ(Winner(), "b");
}

TEST_F(WinnerTest, RacingRanksAllHearTheSameWinner) {
  std::vector<std::string> heard(16);
  std::vector<std::jthread> ranks;
  ranks.reserve(heard.size());
  for (int rank = 0; rank < std::ssize(heard); ++rank) {
    ranks.emplace_back([&, rank] {
      const auto reply = server_.Put(
          Gemm(), Measured(absl::StrCat(rank), 100 - rank), v1::MODE_KEEP);
      heard[rank] = reply.winner().measurement().config();
      EXPECT_EQ(Winner(), heard[rank]);
    });
  }
  ranks.clear();
  EXPECT_THAT(std::set(heard.begin(), heard.end()), ElementsAre(Winner()));
}

TEST_F(WinnerTest, AnIncorrectConfigFallsAndIsNeverRevived) {
  Put(Measured("sound", 100));
  Put(Measured("wrong", 10));
  EXPECT_EQ(Put(Measured("wrong", 10, v1::OUTCOME_INCORRECT)),
            v1::VERDICT_REJECTED);
  EXPECT_EQ(Winner(), "sound");
  for (int i = 0; i < 2 * limits::kHistory; ++i)
    Put(Measured(absl::StrCat(i), 200));
  EXPECT_EQ(Put(Measured("wrong", 1), v1::MODE_REPLACE), v1::VERDICT_REJECTED);
  EXPECT_EQ(Winner(), "sound");
}

TEST_F(WinnerTest, ACompatibleConfigIsNotServedWhereItFailed) {
  const Selector newer = Gemm({.toolchain = {{"triton", "3.7"}}});
  Put(Measured("a"));
  ASSERT_EQ(server_.Get(newer).config(), "a");
  server_.Put(newer, Measured("a", 0, v1::OUTCOME_INCORRECT));
  EXPECT_EQ(server_.Get(newer).match(), v1::MATCH_MISS);
  EXPECT_THAT(server_.Get(newer).differences(),
              ElementsAre(HasSubstr("has failed")));
  EXPECT_EQ(Winner(), "a");
}

TEST_F(WinnerTest, NewCandidatesOfAKnownResultAreKept) {
  v1::Measurement measurement = Measured("a");
  Put(measurement);
  measurement.add_candidates()->set_config("b");
  Put(measurement);
  Put(measurement);
  EXPECT_EQ(HistorySize(), 2);
}

TEST_F(WinnerTest, AFailedCandidateIsBarredToo) {
  v1::Measurement measurement = Measured("a", 100);
  measurement.add_candidates()->set_config("b");
  measurement.mutable_candidates(0)->set_outcome(v1::OUTCOME_FAILED);
  Put(measurement);
  EXPECT_EQ(Put(Measured("b", 1)), v1::VERDICT_REJECTED);
}

TEST_F(WinnerTest, AFailedTuningLeavesAnEntryWithNoWinner) {
  EXPECT_FALSE(
      server_.Put(Gemm(), Measured("a", 1, v1::OUTCOME_FAILED)).has_winner());
  EXPECT_FALSE(IsHit(server_.Get(Gemm())));
  EXPECT_EQ(Put(Measured("b")), v1::VERDICT_ADDED);
}

TEST_F(WinnerTest, ACappedHistoryKeepsTheWinnerAndTheOneBefore) {
  Put(Measured("first", 100));
  Put(Measured("second", 50));
  for (int i = 0; i < 2 * limits::kHistory; ++i)
    Put(Measured(absl::StrCat(i), 200));
  EXPECT_EQ(HistorySize(), limits::kHistory);
  EXPECT_EQ(Winner(), "second");
  Put(Measured("second", 0, v1::OUTCOME_FAILED));
  EXPECT_EQ(Winner(), "first");
  for (int i = 0; i < 2 * limits::kHistory; ++i) {
    Put(Measured(absl::StrCat("forced", i)), v1::MODE_REPLACE);
    ASSERT_EQ(Winner(), absl::StrCat("forced", i));
  }
}

TEST_F(WinnerTest, AFactStaysRequiredWhoeverWritesNext) {
  const Selector loose = Gemm({.toolchain = {{"rocblas", "5"}}});
  const Selector strict = Gemm({.required = {{"rocblas", "5"}}});
  server_.Put(loose, Measured("Default", 100));
  server_.Put(strict, Measured("Gemm_Rocblas_7", 10));
  server_.Put(loose, Measured("Default", 101));
  EXPECT_EQ(server_.Get(loose).config(), "Gemm_Rocblas_7");
  EXPECT_FALSE(IsHit(server_.Get(Gemm())));
}

}  // namespace
}  // namespace tunebank
