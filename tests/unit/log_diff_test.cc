#include <random>

#include "logs/diff.h"
#include "tests/unit/support.h"

namespace tunebank {
namespace {

TEST(LogDiff, NoiseIsIgnoredAndValuesAreNot) {
  const auto same = [](const char* a, const char* b) {
    return HashIgnoringNoise(a) == HashIgnoringNoise(b);
  };
  EXPECT_TRUE(
      same(":3:a.cpp :1 : 0893897953 us: [pid:110   tid:0x7f5fe9669740] "
           "hipFree ( 0x7ffc77275c6c )",
           ":3:a.cpp :1 : 1993897001 us: [pid:31337 tid:0x7a0000000740] "
           "hipFree ( 0x7ffd00001000 )\r"));
  EXPECT_TRUE(same("V0102 13:21:07.076000 17706 a.py:2] x",
                   "V1231 01:02:03.000001 9 a.py:2] x"));
  EXPECT_TRUE(same("2027-01-02T09:14:02.118Z \033[32mok\033[0m",
                   "2026-12-31T23:59:59.9Z ok"));
  EXPECT_TRUE(same("#12 1.456 INFO 01-02 09:00:00 h:41:57 [0] NCCL INFO",
                   "#12 9.1 INFO 03-04 10:00:00 h:8:9 [0] NCCL INFO"));
  EXPECT_FALSE(same("mask 0xffffffff", "mask 0x0000ffff"));
  EXPECT_FALSE(same("Used 32 registers", "Used 64 registers"));
  EXPECT_FALSE(same("flags 0x40 size 0x6000", "flags 0x40 size 0x8000"));
  EXPECT_FALSE(same("took 12 us: fine", "took 99 us: fine"));
}

TEST(LogDiff, ItsReplacementsTurnOneLogIntoTheOther) {
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    const uint64_t alphabet = round % 2 == 0 ? 3 : 1'000'000;
    std::vector<uint64_t> before(random() % 80);
    for (uint64_t& line : before) line = random() % alphabet;
    std::vector<uint64_t> after;
    size_t edits = 0;
    for (const uint64_t line : before) {
      const auto what = random() % 20;
      if (what == 0) after.push_back(random() % alphabet);
      if (what != 1) after.push_back(line);
      edits += what <= 1 ? 1 : 0;
    }

    std::vector<uint64_t> rebuilt;
    size_t copied = 0;
    size_t changed = 0;
    DiffLines(before, after, [&](const Replacement& found) {
      while (copied < found.old_start) rebuilt.push_back(before[copied++]);
      for (size_t i = 0; i < found.new_count; ++i)
        rebuilt.push_back(after.at(found.new_start + i));
      copied += found.old_count;
      changed += found.old_count + found.new_count;
    });
    while (copied < before.size()) rebuilt.push_back(before[copied++]);
    ASSERT_EQ(rebuilt, after);
    if (alphabet > 3) {
      EXPECT_EQ(changed, edits);
    }
  }
}

}  // namespace

}  // namespace tunebank
