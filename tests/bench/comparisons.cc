#include "tests/bench/comparisons.h"

#include <hiredis/hiredis.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cpp/client.h"
#include "client/formats/registry.h"
#include "proto/limits.h"
#include "tests/bench/bench_server.h"
#include "tests/bench/child_process.h"
#include "tests/bench/valkey_client.h"
#include "tests/bench/workload.h"
#include "util/files.h"

namespace tunebank {
namespace {

constexpr int kKernels = 1000;

void RequireSame(absl::string_view got, const std::string& wanted) {
  if (got != wanted) Require(false, "an answer is wrong");
}

absl::string_view TextOf(const redisReply& reply) {
  return {reply.str, static_cast<size_t>(reply.len)};
}

// The running servers, their clients, and each side's way of doing the work.
class Arena {
 public:
  Arena(const std::filesystem::path& folder, const std::string& valkey_server,
        const std::string& kvrocks_server)
      : folder_(folder),
        valkey_process_(ValkeyCommand(valkey_server, valkey_port_, folder),
                        folder / "valkey.log"),
        kvrocks_process_(
            KvrocksCommand(kvrocks_server, kvrocks_port_, folder / "kvrocks"),
            folder / "kvrocks.log"),
        tunebankd_(folder / "data"),
        empty_process_(
            {ProgramPath("tunebank_bench"), "--serve-empty", empty_address_},
            folder / "empty.log"),
        valkey_(valkey_port_),
        kvrocks_(kvrocks_port_) {
    Connect();
    Load();
  }

  void FetchBundle() {
    const Bundle bundle = client_->FetchBundle("kernels").value();
    for (int i = 0; i < kKernels; ++i) {
      RequireSame(bundle.FindConfig(kernels_.selectors[i]),
                  kernels_.configs[i]);
    }
  }

  void LookUpAll() {
    const Answers answers = client_->Lookup(kernels_.selectors).value();
    for (int i = 0; i < kKernels; ++i)
      RequireSame(answers.config(i), kernels_.configs[i]);
  }

  void MgetAll() { MgetFrom(valkey_); }
  void MgetAllFromKvrocks() { MgetFrom(kvrocks_); }
  void MgetFrom(ValkeyClient& peer) {
    const ValkeyClient::Reply reply = peer.Call(mget_);
    for (int i = 0; i < kKernels; ++i)
      RequireSame(TextOf(*reply->element[i]), kernels_.configs[i]);
  }

  // What a team could build for itself: one value, indexed by the client.
  void GetPacked() {
    const ValkeyClient::Reply reply =
        valkey_.Call(ValkeyClient::Encode({"GET", "packed"}));
    absl::flat_hash_map<absl::string_view, absl::string_view> configs(kKernels);
    for (const absl::string_view line :
         absl::StrSplit(TextOf(*reply), '\n', absl::SkipEmpty())) {
      const size_t tab = line.find('\t');
      configs.emplace(line.substr(0, tab), line.substr(tab + 1));
    }
    for (int i = 0; i < kKernels; ++i) {
      RequireSame(configs[kernels_.valkey_keys[i]], kernels_.configs[i]);
    }
  }

  void LookUpOne() {
    const int i = NextKernel();
    RequireSame(client_->Lookup(kernels_.selectors[i]).value().config(),
                kernels_.configs[i]);
  }

  void MissOne() {
    Require(!IsHit(client_->Lookup(absent_[NextKernel()]).value()), "a hit");
  }

  void MissAll() {
    const Answers answers = client_->Lookup(absent_).value();
    for (int i = 0; i < kKernels; ++i)
      Require(answers.config(i).empty(), "a hit");
  }

  void LookUpOneInBundle() {
    const int i = NextKernel();
    RequireSame(bundle_->FindConfig(kernels_.selectors[i]),
                kernels_.configs[i]);
  }

  void CallEmptyHandler() {
    Require(
        IsHit(empty_client_->Lookup(kernels_.selectors[NextKernel()]).value()),
        "no hit");
  }

  void CallEmptyHandlerForAll() {
    Require(empty_client_->Lookup(kernels_.selectors).ok(), "no answers");
  }

  void GetOne() {
    const int i = NextKernel();
    RequireSame(TextOf(*valkey_.Call(gets_[i])), kernels_.configs[i]);
  }

  // Each round's table has new shapes, so both stores grow alike.
  void WriteNewTable(int rows) {
    table_rows_ = rows;
    Require(
        WriteFile(folder_ / kAiterTableName, MakeAiterTable(rows, ++tables_))
            .ok(),
        "no disk");
  }

  void PushTable() { Push(kAiterTableName, "tables", table_rows_); }

  // The same importer, in this process, feeding a pipeline.
  void SetTable(size_t rows_per_command) {
    const std::filesystem::path path = folder_ / kAiterTableName;
    const std::string text = ReadFile(path, limits::kGiB).value();
    const auto queue = [&](v1::BundlePart& part) {
      for (const v1::ResultGroup& group : part.results().groups()) {
        const std::string prefix = absl::StrCat(
            group.producer(), ":", group.kernel(), ":", group.arch(), ":",
            group.environment().compute_units(), ":");
        for (const v1::ResultGroup::Row& row : group.rows()) {
          valkey_.QueueSet(prefix + row.signature(),
                           row.measurement().SerializeAsString(),
                           rows_per_command);
        }
      }
      return absl::OkStatus();
    };
    RowWriter rows(queue);
    Require(Import(kAiterFormat, {path, path, text}, rows).ok(),
            "the table is bad");
    Require(std::cmp_equal(valkey_.AwaitSets(), table_rows_),
            "Valkey lost rows");
  }

 private:
  void Connect() {
    Endpoint empty = {.url = "grpc://" + empty_address_};
    const auto answers = [&] {
      return Connection::Open(empty, {})
          .value()
          ->Lookup({kernels_.selectors[0]})
          .ok();
    };
    for (int attempt = 0; !answers(); ++attempt) {
      Require(attempt < 500, "a server did not start");
      absl::SleepFor(absl::Milliseconds(20));
    }
    client_.emplace(Client::Options{.endpoint = tunebankd_.endpoint()});
    empty.token = tunebankd_.endpoint().token;
    empty_client_.emplace(Client::Options{.endpoint = empty});
  }

  void Load() {
    Require(WriteFile(folder_ / "kernels.jsonl", kernels_.json_lines).ok(),
            "no disk");
    Push("kernels.jsonl", "kernels", kKernels);
    bundle_ = client_->FetchBundle("kernels").value();

    std::vector<absl::string_view> mget = {"MGET"};
    std::string packed;
    for (int i = 0; i < kKernels; ++i) {
      const std::string& key = kernels_.valkey_keys[i];
      valkey_.QueueSet(key, kernels_.configs[i]);
      kvrocks_.QueueSet(key, kernels_.configs[i]);
      mget.emplace_back(key);
      KeyParts absent = kernels_.selectors[i].key().parts();
      absent.arch = "sm100";
      absent_.push_back(
          Selector::Create(absent, kernels_.selectors[i].environment().proto())
              .value());
      gets_.push_back(ValkeyClient::Encode({"GET", key}));
      absl::StrAppend(&packed, key, "\t", kernels_.configs[i], "\n");
    }
    valkey_.QueueSet("packed", packed);
    valkey_.AwaitSets();
    kvrocks_.AwaitSets();
    mget_ = ValkeyClient::Encode(mget);
  }

  void Push(const std::string& file, const std::string& bundle, int rows) {
    const std::filesystem::path log =
        tunebankd_.Run({"push", folder_ / file, "--bundle", bundle, "--json"});
    const std::string report = ReadFile(log, limits::kMiB).value();
    Require(nlohmann::json::parse(report)["added"] == rows, report);
  }

  int NextKernel() { return next_kernel_ = (next_kernel_ + 7) % kKernels; }

  const std::filesystem::path folder_;
  const int valkey_port_ = FreePort();
  const std::string empty_address_ = absl::StrCat("127.0.0.1:", FreePort());
  const int kvrocks_port_ = FreePort();
  ChildProcess valkey_process_;
  ChildProcess kvrocks_process_;
  BenchServer tunebankd_;
  ChildProcess empty_process_;

  ValkeyClient valkey_;
  ValkeyClient kvrocks_;
  std::optional<Client> client_;
  std::optional<Client> empty_client_;
  std::optional<Bundle> bundle_;

  const KernelResults kernels_{kKernels};
  std::vector<Selector> absent_;
  std::string mget_;
  std::vector<std::string> gets_;
  int next_kernel_ = 0;
  int tables_ = 0;
  int table_rows_ = 0;
};

}  // namespace

std::vector<Comparison> SetUpComparisons(const std::filesystem::path& folder,
                                         const std::string& valkey_server,
                                         const std::string& kvrocks_server) {
  const auto arena =
      std::make_shared<Arena>(folder, valkey_server, kvrocks_server);
  const auto task = [&](void (Arena::*method)()) {
    return std::bind_front(method, arena);
  };
  const auto table = [&](int rows) {
    return std::bind_front(&Arena::WriteNewTable, arena, rows);
  };
  const auto set_table = [&](size_t rows_per_command) {
    return std::bind_front(&Arena::SetTable, arena, rows_per_command);
  };
  return {
      {"fetch", "Fetch a 1,000-entry bundle, read every config", "Valkey MGET",
       2, 200, task(&Arena::FetchBundle), task(&Arena::MgetAll)},
      {"fetch-packed", "The same", "Valkey GET of one packed value", 0, 200,
       task(&Arena::FetchBundle), task(&Arena::GetPacked)},
      {"batch", "Look up 1,000 keys in one call", "Valkey MGET", 1, 200,
       task(&Arena::LookUpAll), task(&Arena::MgetAll)},
      {"batch-kvrocks", "The same", "Kvrocks MGET", 4, 200,
       task(&Arena::LookUpAll), task(&Arena::MgetAllFromKvrocks)},
      {"batch-floor", "The same", "An empty gRPC handler", 0, 200,
       task(&Arena::LookUpAll), task(&Arena::CallEmptyHandlerForAll)},
      {"in-bundle", "One lookup in a fetched bundle", "Valkey GET", 100, 5000,
       task(&Arena::LookUpOneInBundle), task(&Arena::GetOne)},
      {"single", "One lookup over gRPC", "Valkey GET", 0, 2000,
       task(&Arena::LookUpOne), task(&Arena::GetOne)},
      {"single-floor", "The same", "An empty gRPC handler", 1 / 1.2, 2000,
       task(&Arena::LookUpOne), task(&Arena::CallEmptyHandler)},
      {"miss", "One lookup that misses, and is counted", "Our own hit", 1 / 1.5,
       2000, task(&Arena::MissOne), task(&Arena::LookUpOne)},
      {"miss-batch", "1,000 lookups in one call that miss, and are counted",
       "Our own hits", 1 / 1.5, 200, task(&Arena::MissAll),
       task(&Arena::LookUpAll)},
      {"push-small", "Durable push of 1,000 results, from the file",
       "Valkey pipeline", 0, 1, task(&Arena::PushTable), set_table(1),
       table(1000)},
      {"push", "Durable push of 100,000 results, from the file",
       "Valkey pipeline", 2, 1, task(&Arena::PushTable), set_table(1),
       table(100'000)},
      {"push-mset", "The same", "Valkey pipeline of 1,000-key MSETs", 0, 1,
       task(&Arena::PushTable), set_table(1000), table(100'000)},
  };
}

}  // namespace tunebank
