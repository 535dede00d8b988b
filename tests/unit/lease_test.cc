#include <atomic>
#include <barrier>
#include <set>
#include <thread>

#include "absl/time/clock.h"
#include "client/cpp/client.h"
#include "server/core/leases.h"
#include "storage/engine/rocksdb_engine.h"
#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

TEST(LeasesTest, OneHolderAtATimeUntilItReleasesOrFallsSilent) {
  const TempFolder folder;
  const std::unique_ptr<Engine> engine =
      OpenRocksDbEngine(folder.path()).value();
  const std::unique_ptr<Claims> claims = Claims::For(*engine);
  const DebugRules rules(*engine);
  Leases leases(*engine, *claims, rules);
  const auto ask = [&](const char* holder, int second,
                       const Caller& caller = {"team", v1::ROLE_WRITE},
                       bool release = false) {
    v1::LeaseRequest request;
    Gemm().AddTo(request);
    request.set_holder(holder);
    request.set_release(release);
    return leases.Handle(caller, request, absl::FromUnixSeconds(second))
        ->granted();
  };
  EXPECT_TRUE(ask("reader", 0, {"team", v1::ROLE_READ}));
  EXPECT_TRUE(ask("a", 0));
  EXPECT_TRUE(ask("b", 0, {"elsewhere", v1::ROLE_WRITE}));
  EXPECT_FALSE(ask("reader", 1, {"team", v1::ROLE_READ}));
  EXPECT_TRUE(ask("a", 4));
  EXPECT_FALSE(ask("b", 8));
  EXPECT_TRUE(ask("b", 9));
  ask("a", 10, {"team", v1::ROLE_WRITE}, /*release=*/true);
  EXPECT_FALSE(ask("c", 10));
  ask("b", 10, {"team", v1::ROLE_WRITE}, /*release=*/true);
  EXPECT_TRUE(ask("c", 10));
}

class GetOrTuneTest : public testing::Test {
 protected:
  Client::Options Options(absl::Duration patience = absl::Minutes(10)) {
    return {.endpoint = server_.endpoint(),
            .timeout = absl::Seconds(30),
            .patience = patience,
            .warn = [](absl::string_view) {}};
  }

  TestServer server_;
};

TEST_F(GetOrTuneTest, OfSixtyFourClientsOneTunes) {
  std::vector<std::string> configs(64);
  std::barrier together(std::ssize(configs));
  std::atomic<int> tunings = 0;
  std::vector<std::jthread> ranks;
  ranks.reserve(configs.size());
  for (size_t rank = 0; rank < configs.size(); ++rank) {
    ranks.emplace_back([&, rank] {
      Client client(Options());
      together.arrive_and_wait();
      configs[rank] = client.GetOrTune(Gemm(), [&] {
        ++tunings;
        absl::SleepFor(absl::Milliseconds(300));
        return Measured(absl::StrCat(rank));
      });
    });
  }
  ranks.clear();
  EXPECT_EQ(tunings, 1);
  EXPECT_THAT(std::set(configs.begin(), configs.end()),
              ElementsAre(server_.Get(Gemm()).config()));
}

TEST_F(GetOrTuneTest, OppositeOrdersDoNotDeadlock) {
  std::barrier both_hold_a_lease(2);
  const auto rank = [&](const std::string& outer, const std::string& inner) {
    Client client(Options());
    const std::string config = client.GetOrTune(Gemm({.kernel = outer}), [&] {
      both_hold_a_lease.arrive_and_wait();
      client.GetOrTune(Gemm({.kernel = inner}),
                       [&] { return Measured(outer); });
      return Measured(outer);
    });
    EXPECT_EQ(config, server_.Get(Gemm({.kernel = outer})).config());
  };
  const std::jthread other(rank, "a", "b");
  rank("b", "a");
}

TEST_F(GetOrTuneTest, AWaiterThatGivesUpStillAgreesWithTheHolder) {
  const std::string config = Client(Options()).GetOrTune(Gemm(), [&] {
    std::thread([&] {
      Client(Options(absl::Milliseconds(50))).GetOrTune(Gemm(), [] {
        return Measured("first");
      });
    }).join();
    return Measured("late");
  });
  EXPECT_EQ(config, "first");
}

TEST_F(GetOrTuneTest, AReaderKeepsReadingAndWithNoServerItTunes) {
  server_.Put(Gemm(), Measured("stored"));
  Client::Options options = Options();
  options.endpoint->token =
      server_.connection().Call(v1::GetAccessRequest())->read_token();
  Client client(options);
  const auto tune = [] { return Measured("own"); };
  EXPECT_EQ(client.GetOrTune(Gemm({.kernel = "new"}), tune), "own");
  EXPECT_FALSE(IsHit(server_.Get(Gemm({.kernel = "new"}))));
  EXPECT_EQ(client.GetOrTune(Gemm(), tune), "stored");
  server_.Stop();
  EXPECT_EQ(client.GetOrTune(Gemm(), tune), "own");
}

}  // namespace
}  // namespace tunebank
