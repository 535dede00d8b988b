// The Redis door against Valkey, on what stock Inductor stores.

#include <hiredis/hiredis.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/bench/bench_server.h"
#include "tests/bench/comparisons.h"
#include "tests/bench/redis_load.h"
#include "tests/bench/valkey_client.h"
#include "tests/bench/workload.h"

namespace tunebank {
namespace {

constexpr size_t kRedisClients = 50;
constexpr int kHotEntries = 100'000;
constexpr int kMillion = 1'000'000;

std::vector<Exchange> StockSets(int first, int count) {
  std::vector<Exchange> sets;
  for (int i = first; i < first + count; ++i) {
    const auto [key, value] = StockEntry(i);
    sets.push_back({ValkeyClient::Encode({"SET", key, value}), "+OK\r\n"});
  }
  return sets;
}

// In random order.
std::vector<Exchange> StockGets(int count, int step = 1) {
  std::vector<Exchange> gets;
  for (int i = 0; i < count; ++i) {
    const auto [key, value] = StockEntry(i * step);
    gets.push_back({ValkeyClient::Encode({"GET", key}), BulkReply(value)});
  }
  std::shuffle(gets.begin(), gets.end(), std::mt19937(count));
  return gets;
}

// A Tunebank and a Valkey with the same entries, which start when first needed.
class RedisArena {
 public:
  RedisArena(std::filesystem::path folder, std::string valkey, int entries)
      : folder_(std::move(folder)),
        valkey_server_(std::move(valkey)),
        entries_(entries) {}

  void Prepare() {
    if (ours.has_value()) return;
    create_directories(folder_ / "valkey");
    StartOurs();
    StartPeer();
    our_load.emplace(ours->redis_port(), ours->endpoint().token, kRedisClients);
    peer_load.emplace(port_, "", kRedisClients);
    for (int first = 0; first < entries_; first += kHotEntries) {
      const std::vector<Exchange> sets = StockSets(first, kHotEntries);
      our_load->Run(sets, 32);
      peer_load->Run(sets, 32);
    }
    gets = StockGets(kHotEntries, entries_ / kHotEntries);
    our_load->Run(gets, 64);
    peer_load->Run(gets, 64);
  }

  void MakeNewSets() {
    Prepare();
    sets = StockSets(entries_, 20'000);
    entries_ += static_cast<int>(sets.size());
  }

  // Valkey's best: its log rewritten as a compressed snapshot.
  void Settle() {
    Prepare();
    if (std::exchange(settled_, true)) return;
    ValkeyClient valkey(port_);
    valkey.Call(ValkeyClient::Encode({"BGREWRITEAOF"}));
    while (!absl::StrContains(
        valkey.Call(ValkeyClient::Encode({"INFO", "persistence"}))->str,
        "aof_rewrite_in_progress:0"))
      absl::SleepFor(absl::Milliseconds(50));
    absl::SleepFor(absl::Seconds(5));
  }

  std::pair<double, double> DiskBytes() const {
    return {FolderBytes(folder_ / "data"), FolderBytes(folder_ / "valkey")};
  }

  // Each kills its server, and waits for a new one's first right answer.
  void RestartOurs() {
    StartOurs();
    RedisLoad(ours->redis_port(), ours->endpoint().token, 1).Run({gets[0]}, 1);
  }
  void RestartPeer() {
    StartPeer();
    while (!RedisLoad(port_, "", 1).Try({gets[0]}, 1))
      absl::SleepFor(absl::Milliseconds(1));
  }

  std::optional<BenchServer> ours;
  std::optional<ChildProcess> peer;
  std::optional<RedisLoad> our_load;
  std::optional<RedisLoad> peer_load;
  std::vector<Exchange> gets;
  std::vector<Exchange> sets;

 private:
  void StartOurs() { ours.emplace(folder_ / "data"); }
  void StartPeer() {
    peer.emplace(ValkeyCommand(valkey_server_, port_, folder_ / "valkey"),
                 folder_ / "valkey.log");
  }

  const std::filesystem::path folder_;
  const std::string valkey_server_;
  const int port_ = FreePort();
  int entries_;
  bool settled_ = false;
};

}  // namespace

std::vector<Comparison> SetUpRedisComparisons(
    const std::filesystem::path& folder, const std::string& valkey_server) {
  const auto hot =
      std::make_shared<RedisArena>(folder / "hot", valkey_server, kHotEntries);
  const auto large =
      std::make_shared<RedisArena>(folder / "large", valkey_server, kMillion);
  const auto prepare = [hot] { hot->Prepare(); };
  const auto settle = [large] { large->Settle(); };
  return {
      {.name = "get-pipelined",
       .work = "Server CPU for 100,000 pipelined GETs of hot Inductor entries",
       .peer_name = "Valkey",
       .target = 2,
       .calls_per_round = 10,
       .ours = [hot] { hot->our_load->Run(hot->gets, 64); },
       .peer = [hot] { hot->peer_load->Run(hot->gets, 64); },
       .before_round = prepare,
       .our_clock = [hot] { return hot->ours->process().CpuSeconds(); },
       .peer_clock = [hot] { return hot->peer->CpuSeconds(); }},
      {"get", "100,000 plain GETs from 50 clients", "Valkey", 1, 1,
       [hot] { hot->our_load->Run(hot->gets, 1); },
       [hot] { hot->peer_load->Run(hot->gets, 1); }, prepare},
      {"set", "20,000 synced SETs from 50 clients", "Valkey", 1, 1,
       [hot] { hot->our_load->Run(hot->sets, 1); },
       [hot] { hot->peer_load->Run(hot->sets, 1); },
       [hot] { hot->MakeNewSets(); }},
      {.name = "million-memory",
       .work = "Resident memory with a million Inductor entries",
       .peer_name = "Valkey",
       .target = 2,
       .before_round = settle,
       .sizes =
           [large] {
             return std::pair(large->ours->process().ResidentBytes(),
                              large->peer->ResidentBytes());
           }},
      {.name = "million-disk",
       .work = "Their disk",
       .peer_name = "Valkey, rewritten",
       .target = 2,
       .before_round = settle,
       .sizes = [large] { return large->DiskBytes(); }},
      {"million-restart", "Their first answer after a kill", "Valkey", 4, 1,
       [large] { large->RestartOurs(); }, [large] { large->RestartPeer(); },
       settle},
  };
}

}  // namespace tunebank
