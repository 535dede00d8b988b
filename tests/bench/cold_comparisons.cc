// Lookups among far more entries than the hot cache holds, against Kvrocks.

#include <hiredis/hiredis.h>

#include <memory>
#include <optional>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cpp/client.h"
#include "tests/bench/bench_server.h"
#include "tests/bench/comparisons.h"
#include "tests/bench/valkey_client.h"
#include "util/hash.h"

namespace tunebank {
namespace {

constexpr int kColdEntries = 10'000'000;
constexpr int kColdRowsPerPush = 250'000;
constexpr int kColdBatches = 20;
constexpr int kColdBatchKeys = 1000;

std::string ColdKernel(int number) {
  return absl::StrFormat("gemm_%02d", number / kColdRowsPerPush);
}
std::string ColdSignature(int number) {
  return absl::StrCat("K=", 64 * (number % 500 + 1),
                      ",M=", number / 500 % 500 + 1, ",dtype=bf16");
}
std::string ColdName(int number) {
  return absl::StrCat("custom:", ColdKernel(number), ":", ColdSignature(number),
                      ":sm90");
}
std::string ColdConfig(int number) {
  return absl::StrFormat(
      "BLOCK_M=%d,BLOCK_N=128,BLOCK_K=64,num_warps=4,num_stages=3,build=%016x",
      16 << number % 5, StableHash(absl::StrCat(number)));
}

class ColdArena {
 public:
  ColdArena(std::filesystem::path folder, std::string kvrocks)
      : folder_(std::move(folder)), kvrocks_server_(std::move(kvrocks)) {}

  // Picks keys that are new, most likely, to both sides' caches.
  void Prepare() {
    if (!ours_.has_value()) Load();
    batches_.assign(kColdBatches, {});
    for (Batch& batch : batches_) {
      std::vector<std::string> words = {"MGET"};
      for (int i = 0; i < kColdBatchKeys; ++i) {
        const int number = static_cast<int>(random_() % kColdEntries);
        batch.selectors.push_back(
            Selector::Create({.kernel = ColdKernel(number),
                              .signature = ColdSignature(number),
                              .arch = "sm90"})
                .value());
        batch.configs.push_back(ColdConfig(number));
        words.push_back(ColdName(number));
      }
      batch.mget = ValkeyClient::Encode({words.begin(), words.end()});
    }
  }

  void LookUp() {
    const Batch& batch = batches_[our_turn_++ % kColdBatches];
    const Answers answers = client_->Lookup(batch.selectors).value();
    for (int i = 0; i < kColdBatchKeys; ++i)
      Require(answers.config(i) == batch.configs[i], "a wrong answer");
  }

  void Mget() {
    const Batch& batch = batches_[peer_turn_++ % kColdBatches];
    const ValkeyClient::Reply reply = kvrocks_->Call(batch.mget);
    for (int i = 0; i < kColdBatchKeys; ++i)
      Require(reply->element[i]->str == batch.configs[i], "a wrong answer");
  }

  std::pair<double, double> ResidentBytes() const {
    return {ours_->process().ResidentBytes(), peer_->ResidentBytes()};
  }

 private:
  struct Batch {
    std::vector<Selector> selectors;
    std::vector<std::string> configs;
    std::string mget;
  };

  void Load() {
    create_directories(folder_);
    ours_.emplace(folder_ / "data");
    client_.emplace(Client::Options{.endpoint = ours_->endpoint(),
                                    .timeout = absl::Seconds(30)});
    peer_.emplace(KvrocksCommand(kvrocks_server_, port_, folder_ / "kvrocks"),
                  folder_ / "kvrocks.log");
    kvrocks_.emplace(port_);
    for (int first = 0; first < kColdEntries; first += kColdRowsPerPush) {
      std::string lines;
      for (int i = first; i < first + kColdRowsPerPush; ++i) {
        absl::StrAppendFormat(&lines,
                              "{\"kernel\":\"%s\",\"signature\":\"%s\","
                              "\"arch\":\"sm90\",\"config\":\"%s\"}\n",
                              ColdKernel(i), ColdSignature(i), ColdConfig(i));
        kvrocks_->QueueSet(ColdName(i), ColdConfig(i), 1000);
      }
      kvrocks_->AwaitSets();
      Require(WriteFile(folder_ / "rows.jsonl", lines).ok(), "no disk");
      ours_->Run(
          {"push", folder_ / "rows.jsonl", "--bundle", ColdKernel(first)});
    }
  }

  const std::filesystem::path folder_;
  const std::string kvrocks_server_;
  const int port_ = FreePort();
  std::optional<BenchServer> ours_;
  std::optional<ChildProcess> peer_;
  std::optional<Client> client_;
  std::optional<ValkeyClient> kvrocks_;
  std::mt19937 random_{1};
  std::vector<Batch> batches_;
  size_t our_turn_ = 0;
  size_t peer_turn_ = 0;
};

}  // namespace

std::vector<Comparison> SetUpColdComparisons(
    const std::filesystem::path& folder, const std::string& kvrocks_server) {
  const auto arena =
      std::make_shared<ColdArena>(folder / "cold", kvrocks_server);
  const auto prepare = [arena] { arena->Prepare(); };
  return {{"cold-batch", "Look up 1,000 of ten million entries", "Kvrocks MGET",
           1, kColdBatches, [arena] { arena->LookUp(); },
           [arena] { arena->Mget(); }, prepare},
          {.name = "cold-memory",
           .work = "Resident memory with those",
           .peer_name = "Kvrocks",
           .before_round = prepare,
           .sizes = [arena] { return arena->ResidentBytes(); }}};
}

}  // namespace tunebank
