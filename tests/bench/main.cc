// tunebank_bench: times Tunebank and its peers side by side, and prints ratios.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "tests/bench/child_process.h"
#include "tests/bench/comparisons.h"
#include "tests/bench/empty_grpc_server.h"
#include "util/files.h"
#include "util/random.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Each is sorted, and has one value a round. A row about space has bytes.
struct Timings {
  std::vector<double> ours_us;
  std::vector<double> peer_us;
  std::vector<double> ratios;
};

double Median(const std::vector<double>& sorted) {
  return sorted[sorted.size() / 2];
}

// Waits, for a while at most, until the machine has nothing to do, so that
// neither side is timed beside the other's background work.
void AwaitQuiet() {
  for (int looks = 0, quiet = 0; looks < 1000 && quiet < 3; ++looks) {
    absl::SleepFor(absl::Milliseconds(10));
    // Its fourth field starts with the number of running threads.
    quiet = absl::StrContains(ReadFile("/proc/loadavg", 1024).value(), " 1/")
                ? quiet + 1
                : 0;
  }
}

double WallSeconds() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

double MicrosPerCall(const std::function<void()>& work,
                     std::function<double()> clock, int calls) {
  if (!clock) clock = WallSeconds;
  AwaitQuiet();
  const double start = clock();
  for (int i = 0; i < calls; ++i) work();
  return 1e6 * (clock() - start) / calls;
}

// The sides take turns to go first. Round 0 warms both up, and does not count.
Timings Compare(const Comparison& comparison, int rounds) {
  if (comparison.sizes) {
    comparison.before_round();
    const auto [ours, peer] = comparison.sizes();
    return {{ours}, {peer}, {peer / ours}};
  }
  Timings timings;
  for (int round = 0; round <= rounds; ++round) {
    comparison.before_round();
    double peer = 0;
    if (round % 2 == 0)
      peer = MicrosPerCall(comparison.peer, comparison.peer_clock,
                           comparison.calls_per_round);
    const double ours = MicrosPerCall(comparison.ours, comparison.our_clock,
                                      comparison.calls_per_round);
    if (round % 2 != 0)
      peer = MicrosPerCall(comparison.peer, comparison.peer_clock,
                           comparison.calls_per_round);
    if (round == 0) continue;
    timings.ours_us.push_back(ours);
    timings.peer_us.push_back(peer);
    timings.ratios.push_back(peer / ours);
  }
  for (auto* values : {&timings.ours_us, &timings.peer_us, &timings.ratios}) {
    std::sort(values->begin(), values->end());
  }
  return timings;
}

std::string ShortTime(double us) {
  return us < 1      ? absl::StrFormat("%.0f ns", us * 1000)
         : us < 2000 ? absl::StrFormat("%.0f us", us)
                     : absl::StrFormat("%.1f ms", us / 1000);
}

void PrintRow(const Comparison& comparison, const Timings& timings, bool json) {
  const double ratio = Median(timings.ratios);
  const std::string unit = comparison.sizes ? "_bytes" : "_us";
  const auto amount = [&](const std::vector<double>& values) {
    return comparison.sizes ? FormatBytes(static_cast<uint64_t>(Median(values)))
                            : ShortTime(Median(values));
  };
  if (json) {
    std::cout
        << nlohmann::ordered_json{{"row", comparison.name},
                                  {"work", comparison.work},
                                  {"peer", comparison.peer_name},
                                  {"ours" + unit, Median(timings.ours_us)},
                                  {"peer" + unit, Median(timings.peer_us)},
                                  {"ratio", ratio},
                                  {"lowest_ratio", timings.ratios.front()},
                                  {"highest_ratio", timings.ratios.back()},
                                  {"target", comparison.target}}
        << std::endl;
    return;
  }
  std::cout
      << absl::StrFormat(
             "%-15s %s\n%15s %.2fx (%.2f to %.2f): %s against %s for %s%s",
             comparison.name, comparison.work, "", ratio,
             timings.ratios.front(), timings.ratios.back(),
             amount(timings.ours_us), amount(timings.peer_us),
             comparison.peer_name,
             comparison.target == 0
                 ? ""
                 : absl::StrFormat(
                       "; target %.3gx %s", comparison.target,
                       ratio >= comparison.target ? "met" : "MISSED"))
      << std::endl;
}

int Main(int argc, char** argv) {
  std::string valkey;
  std::string kvrocks;
  std::string empty_address;
  std::vector<std::string> names;
  int rounds = 9;
  bool json = false;
  CLI::App app(
      "Prints the peer's time over Tunebank's: above 1, Tunebank is faster.");
  app.add_option("ROW", names, "Only these rows");
  app.add_option("--rounds", rounds, "For each row")
      ->check(CLI::Range(1, 1000));
  app.add_flag("--json", json, "One JSON object a row");
  app.add_option("--valkey", valkey, "The valkey-server program");
  app.add_option("--kvrocks", kvrocks, "The kvrocks program");
  app.add_option("--serve-empty", empty_address)->group("");
  CLI11_PARSE(app, argc, argv);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (!empty_address.empty()) ServeEmptyLookups(empty_address);

  // Beside the programs, because /tmp may be memory, where a sync costs
  // nothing.
  const auto folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() /
      ("../bench-" + RandomHex(4));
  create_directories(folder);
  int compared = 0;
  // One group's servers are gone before the next one's start.
  const auto run = [&](const std::vector<Comparison>& group) {
    for (const Comparison& comparison : group) {
      if (!names.empty() &&
          std::count(names.begin(), names.end(), comparison.name) == 0)
        continue;
      PrintRow(comparison, Compare(comparison, rounds), json);
      ++compared;
    }
  };
  run(SetUpComparisons(folder, valkey, kvrocks));
  run(SetUpRedisComparisons(folder, valkey));
  run(SetUpColdComparisons(folder, kvrocks));
  run(SetUpTraceComparisons(folder));
  remove_all(folder);
  Require(compared > 0, "there is no such row");
  return 0;
}

}  // namespace
}  // namespace tunebank

int main(int argc, char** argv) { return tunebank::Main(argc, argv); }
