// Much of the core at once. The `tsan` preset runs this under ThreadSanitizer.

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "server/core/trace_search.h"
#include "storage/engine/rocksdb_engine.h"
#include "storage/integrity.h"
#include "tests/unit/test_bank.h"

namespace tunebank {
namespace {

void ChurnTokens(Bank& bank, const Caller& admin) {
  v1::CreateTokenRequest create;
  create.mutable_token()->set_name("brief");
  create.mutable_token()->set_role(v1::ROLE_READ);
  const Caller reader =
      bank.gatekeeper
          .AdmitToken(bank.tokens.Create(admin, create).value().secret(), "")
          .value();
  v1::RevokeTokenRequest revoke;
  revoke.set_token("brief");
  ASSERT_OK(bank.tokens.Revoke(admin, revoke).status());
  EXPECT_FALSE(reader.Check(v1::ROLE_READ).ok());
}

void Browse(Bank& bank, const Caller& caller) {
  v1::ListEntriesRequest entries;
  entries.mutable_filter()->set_text("w12");
  ASSERT_OK(bank.catalog.ListEntries(caller, entries).status());
  ASSERT_OK(bank.usage.GetStats(caller).status());
  ASSERT_OK(bank.wanted.List(
      caller, {}, [](const v1::WantedList&) { return absl::OkStatus(); }));
  v1::SearchTracesRequest lines;
  lines.set_pattern("w1");
  ASSERT_OK(
      SearchTraces(*bank.engine, caller, lines,
                   [](const v1::TraceLines&) { return absl::OkStatus(); }));
}

// Two of these race for one lease, one entry and one alias.
void Contend(Bank& bank, const Caller& caller) {
  v1::LeaseRequest lease;
  Gemm().AddTo(lease);
  lease.set_holder(RandomHex(4));
  ASSERT_OK(bank.leases.Handle(caller, lease, absl::Now()).status());
  v1::PerformActRequest pin;
  Gemm().AddTo(*pin.mutable_act()->mutable_pin());
  pin.mutable_act()->mutable_pin()->set_config(lease.holder());
  ASSERT_OK(bank.acts.Perform(caller, pin).status());
  const std::string key = absl::StrCat("pt2:", std::string(64, 'a'),
                                       "::", std::string(64, 'b'), ":c1");
  ASSERT_OK(bank.stock.Set(caller, key,
                           absl::StrCat(R"({"a":")", lease.holder(), "\"}")));
  EXPECT_TRUE(bank.stock.Get(caller, key).value().has_value());
}

TEST(ConcurrencyTest, WritersReadersAndUpkeepLeaveTheStoreSound) {
  const TempFolder folder;
  TestBank test(
      OpenRocksDbEngine(folder.path(), {.min_changes_to_ingest = 30}).value(),
      {.trace_bytes = 50'000});
  Bank& bank = test.bank();
  std::atomic<int> next = 0;
  constexpr int kWrites = 200;
  const auto write = [&] {
    const int number = next++;
    EXPECT_FALSE(test.Has(number));
    ASSERT_OK(test.Write(number));
    EXPECT_TRUE(test.Has(number));
  };
  const auto contend = [&] { Contend(bank, test.caller()); };
  const std::vector<std::function<void()>> tasks = {
      write,
      write,
      write,
      contend,
      contend,
      [&] { ChurnTokens(bank, test.caller()); },
      [&] { Browse(bank, test.caller()); },
      [&] { ASSERT_OK(bank.retention.Evict(/*is_full=*/false)); },
      [&] {
        EXPECT_THAT(CheckStore(*bank.engine).value().problems(), IsEmpty());
      }};
  std::vector<std::thread> threads;
  threads.reserve(tasks.size());
  for (const std::function<void()>& task : tasks) {
    threads.emplace_back([&] {
      for (; next < kWrites; absl::SleepFor(absl::Milliseconds(1))) task();
    });
  }
  for (std::thread& thread : threads) thread.join();
  ASSERT_OK(bank.retention.Evict(/*is_full=*/false));
  EXPECT_GT(bank.retention.expired_traces(), 0);
  EXPECT_THAT(CheckStore(*bank.engine).value().problems(), IsEmpty());
}

}  // namespace

}  // namespace tunebank
