#include "storage/hot_cache.h"

#include "tests/unit/support.h"

namespace tunebank {
namespace {

void Remember(HotCache<int>& cache, const std::string& key, size_t bytes) {
  cache.Fill(key, cache.Find(key).epoch, std::make_shared<int>(1), bytes);
}

TEST(HotCacheTest, StaysWithinItsBudgetAndKeepsWhatIsUsed) {
  HotCache<int> cache(10'000, 1);
  Remember(cache, "hot", 1000);
  for (int i = 0; i < 100; ++i) {
    Remember(cache, absl::StrCat(i), 1000);
    ASSERT_NE(cache.Find("hot").value, nullptr);
  }
  int kept = 0;
  for (int i = 0; i < 100; ++i)
    kept += cache.Find(absl::StrCat(i)).value != nullptr ? 1 : 0;
  EXPECT_GT(kept, 4);
  EXPECT_LT(kept, 10);

  Remember(cache, "huge", 10'000);
  EXPECT_EQ(cache.Find("huge").value, nullptr);
  EXPECT_NE(cache.Find("hot").value, nullptr);
}

TEST(HotCacheTest, FindsEachOfManyKeysAsFindWould) {
  HotCache<int> cache(1'000'000, 5);
  std::vector<std::string> keys;
  for (int i = 0; i < 1000; ++i) {
    const std::string& key = keys.emplace_back(absl::StrCat(i % 900));
    if (i % 7 == 0) cache.Invalidate(key);
    if (i % 3 != 0)
      cache.Fill(key, cache.Find(key).epoch, std::make_shared<int>(i), 1);
  }
  std::vector<std::vector<std::pair<const int*, uint64_t>>> found(keys.size());
  cache.FindEach(std::vector<absl::string_view>(keys.begin(), keys.end()),
                 [&](size_t i, const int* value, uint64_t epoch) {
                   found[i].emplace_back(value, epoch);
                 });
  for (size_t i = 0; i < keys.size(); ++i) {
    const HotCache<int>::Probe probe = cache.Find(keys[i]);
    EXPECT_EQ(probe.value == nullptr, i % 3 == 0);
    EXPECT_THAT(found[i],
                ElementsAre(std::pair(probe.value.get(), probe.epoch)));
  }
}

TEST(HotCacheTest, DropsAValueThatWasReadBeforeAWrite) {
  HotCache<int> cache(10'000, 1);
  const uint64_t epoch = cache.Find("key").epoch;
  cache.Invalidate("key");
  cache.Fill("key", epoch, std::make_shared<int>(1), 1);
  EXPECT_EQ(cache.Find("key").value, nullptr);
}

}  // namespace
}  // namespace tunebank
