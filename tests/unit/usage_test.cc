#include "absl/strings/str_cat.h"
#include "server/core/lookup_tally.h"
#include "tests/unit/support.h"

namespace tunebank {
namespace {

TEST(NamedTallies, StayBoundedLoseNoCountAndKeepWhatIsInUse) {
  NamedTallies tallies(20);
  for (int i = 0; i < 1000; ++i) {
    tallies[absl::StrCat("job ", i)].Add(
        LookupOutcome{.reason = v1::REASON_UNTUNED});
    tallies["steady"].Add(LookupOutcome{.saved_seconds = 2});
  }
  v1::Stats stats;
  tallies.AddTo(*stats.mutable_by_job(),
                [](absl::string_view name) { return std::string(name); });
  EXPECT_LE(stats.by_job_size(), 22);
  EXPECT_EQ(stats.by_job(0).name(), "steady");
  EXPECT_EQ(stats.by_job(0).saved_seconds(), 2000);
  EXPECT_EQ(stats.by_job().rbegin()->name(), "(other)");
  uint64_t misses = 0;
  for (const v1::LookupCounts& row : stats.by_job()) misses += row.misses();
  EXPECT_EQ(misses, 1000);
}

}  // namespace

}  // namespace tunebank
