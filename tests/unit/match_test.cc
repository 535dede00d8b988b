#include "proto/match.h"

#include <deque>
#include <vector>

#include "tests/unit/support.h"

namespace tunebank {
namespace {

class MatchTest : public testing::Test {
 protected:
  void Store(const char* config, const Selector::Spec& spec) {
    offers_.push_back(
        {&environments_.emplace_back(Gemm(spec).environment()), config});
  }

  v1::Answer Ask(const Selector::Spec& spec,
                 Fallback fallback = Fallback::kRefuse) {
    v1::Answer answer;
    const Offer* offer =
        Match(offers_, Gemm(spec).environment(), fallback, answer);
    EXPECT_EQ(IsHit(answer), offer != nullptr);
    if (offer != nullptr) answer.set_config(std::string(offer->config));
    return answer;
  }

 private:
  std::deque<Environment> environments_;
  std::vector<Offer> offers_;
};

TEST_F(MatchTest, AnH20NeverGetsAnH100sResult) {
  Store("h100", {.device = "NVIDIA H100 80GB HBM3"});
  EXPECT_EQ(Ask({.device = "NVIDIA_H100_80GB_HBM3"}).match(), v1::MATCH_EXACT);
  EXPECT_THAT(
      Ask({.device = "NVIDIA H20"}).differences(),
      ElementsAre("device: stored NVIDIA H100 80GB HBM3, asked NVIDIA H20",
                  "units: stored 132, asked 78"));
  EXPECT_EQ(Ask({.device = "NVIDIA H20"}).match(), v1::MATCH_MISS);
  EXPECT_EQ(Ask({.compute_units = 78}).match(), v1::MATCH_MISS);
  EXPECT_EQ(Ask({.device = "NVIDIA H200"}).match(), v1::MATCH_MISS);
}

TEST_F(MatchTest, UnitsAreFilledFromTheDevice) {
  Store("304", {.compute_units = 304});
  EXPECT_EQ(Ask({.device = "AMD Instinct MI308X"}).match(), v1::MATCH_MISS);
  const v1::Answer answer = Ask({.device = "AMD Instinct MI300X"});
  EXPECT_EQ(answer.match(), v1::MATCH_COMPATIBLE);
  EXPECT_THAT(answer.unchecked(), ElementsAre("device"));
  // A partition has the card's name, and says that it has fewer units.
  EXPECT_FALSE(
      IsHit(Ask({.device = "AMD Instinct MI300X", .compute_units = 38})));
}

TEST_F(MatchTest, HardwareThatCannotBeComparedIsAMiss) {
  Store("256", {.compute_units = 256});
  EXPECT_THAT(Ask({.device = "Next year's card"}).differences(),
              ElementsAre(HasSubstr("hardware")));
  EXPECT_EQ(Ask({}).match(), v1::MATCH_COMPATIBLE);
}

TEST_F(MatchTest, ATieIsAmbiguousOnlyBetweenDifferentConfigs) {
  Store("same", {.compute_units = 96});
  Store("same", {.compute_units = 128});
  EXPECT_EQ(Ask({}).config(), "same");
  Store("other", {.compute_units = 256});
  EXPECT_EQ(Ask({}).match(), v1::MATCH_AMBIGUOUS);
  EXPECT_EQ(Ask({}, Fallback::kAllow).match(), v1::MATCH_AMBIGUOUS);
  EXPECT_EQ(Ask({.compute_units = 96}).config(), "same");
}

TEST_F(MatchTest, TheEntryThatAgreesOnMostFactsIsServed) {
  Store("bare", {});
  Store("versioned",
        {.device = "NVIDIA H200", .toolchain = {{"triton", "3.6"}}});
  Store("device", {.device = "NVIDIA H200"});
  const v1::Answer answer =
      Ask({.device = "NVIDIA H200",
           .toolchain = {{"cuda", "13"}, {"triton", "3.6.0"}}});
  EXPECT_EQ(answer.config(), "versioned");
  EXPECT_THAT(answer.unchecked(), ElementsAre("cuda"));
  EXPECT_EQ(Ask({.device = "NVIDIA H200", .toolchain = {{"triton", "3.60"}}})
                .config(),
            "device");
}

TEST_F(MatchTest, ARequiredFactMustBeStatedExactly) {
  Store("Gemm_Rocblas_7", {.required = {{"ROCBLAS_VERSION", "5.2"}}});
  EXPECT_EQ(Ask({.toolchain = {{"rocblas_version", "5.2"}}}).match(),
            v1::MATCH_EXACT);
  for (const Fallback fallback : {Fallback::kRefuse, Fallback::kAllow}) {
    EXPECT_THAT(
        Ask({}, fallback).differences(),
        ElementsAre("rocblas_version: stored 5.2 (required), asked nothing"));
    EXPECT_FALSE(IsHit(Ask({}, fallback)));
    EXPECT_FALSE(
        IsHit(Ask({.toolchain = {{"ROCBLAS_VERSION", "5.2.0"}}}, fallback)));
  }
}

TEST_F(MatchTest, TargetFeaturesAreFacts) {
  Store("a", {.arch = "sm_100a"});
  EXPECT_THAT(Ask({.arch = "sm100"}).unchecked(), ElementsAre("suffix"));
  EXPECT_FALSE(IsHit(Ask({.arch = "sm_100f"})));
}

TEST_F(MatchTest, AFallbackIsTheClosestEntryAndIsLabelled) {
  Store("far", {.device = "NVIDIA H20", .toolchain = {{"triton", "3.4"}}});
  Store("near", {.device = "NVIDIA H200", .toolchain = {{"triton", "3.4"}}});
  const Selector::Spec wanted = {.device = "NVIDIA H200",
                                 .toolchain = {{"triton", "3.6"}}};
  EXPECT_FALSE(IsHit(Ask(wanted)));
  const v1::Answer answer = Ask(wanted, Fallback::kAllow);
  EXPECT_EQ(answer.match(), v1::MATCH_FALLBACK);
  EXPECT_EQ(answer.config(), "near");
  EXPECT_THAT(answer.differences(),
              ElementsAre("triton: stored 3.4, asked 3.6"));
}

}  // namespace
}  // namespace tunebank
