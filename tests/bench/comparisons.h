#ifndef TUNEBANK_TESTS_BENCH_COMPARISONS_H_
#define TUNEBANK_TESTS_BENCH_COMPARISONS_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tunebank {

// One piece of work, done by Tunebank and by a peer. Both check their answers.
struct Comparison {
  std::string name;
  std::string work;
  std::string peer_name;
  double target = 0;  // For the peer's time over ours; 0 if there is none.
  int calls_per_round = 1;
  std::function<void()> ours;
  std::function<void()> peer;
  std::function<void()> before_round = [] {};  // Not timed.
  // In place of the work, for a row about space: our bytes and the peer's.
  std::function<std::pair<double, double>()> sizes;
  // In seconds, in place of the wall clock.
  std::function<double()> our_clock;
  std::function<double()> peer_clock;
};

// Starts the servers, with their data in `folder`, and loads them. They run
// until the last of the comparisons is destroyed.
std::vector<Comparison> SetUpComparisons(const std::filesystem::path& folder,
                                         const std::string& valkey_server,
                                         const std::string& kvrocks_server);
std::vector<Comparison> SetUpRedisComparisons(
    const std::filesystem::path& folder, const std::string& valkey_server);
std::vector<Comparison> SetUpColdComparisons(
    const std::filesystem::path& folder, const std::string& kvrocks_server);
std::vector<Comparison> SetUpTraceComparisons(
    const std::filesystem::path& folder);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_COMPARISONS_H_
