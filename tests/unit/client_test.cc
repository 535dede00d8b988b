#include "client/cpp/client.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "absl/time/clock.h"
#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

// A port that takes connections and never speaks.
class SilentPort {
 public:
  SilentPort() {
    sockaddr_in address = {.sin_family = AF_INET,
                           .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(socket_, generic, size), 0);
    EXPECT_EQ(listen(socket_, 16), 0);
    EXPECT_EQ(getsockname(socket_, generic, &size), 0);
    url_ = absl::StrCat("grpc://127.0.0.1:", ntohs(address.sin_port));
  }
  ~SilentPort() { close(socket_); }

  const std::string& url() const { return url_; }

  // How many connections have arrived since the last call.
  int TakeConnections() const {
    int count = 0;
    for (int peer = 0; (peer = accept(socket_, nullptr, nullptr)) >= 0; ++count)
      close(peer);
    return count;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  std::string url_;
};

class ClientTest : public testing::Test {
 protected:
  Client::Options OptionsFor(const Endpoint& endpoint) {
    return {.endpoint = endpoint,
            .timeout = absl::Seconds(30),
            .pause = absl::Hours(1),
            .warn = [this](absl::string_view text) {
              warnings_.emplace_back(text);
            }};
  }

  TestServer server_;
  std::vector<std::string> warnings_;
};

TEST_F(ClientTest, StoresLooksUpAndFetches) {
  Client client(OptionsFor(server_.endpoint()));
  const Selector h200 = Gemm({.device = "NVIDIA H200"});
  EXPECT_EQ(client.Lookup(h200)->match(), v1::MATCH_MISS);
  EXPECT_EQ(client.Put(h200, Measured("first", 10))->verdict(),
            v1::VERDICT_ADDED);
  EXPECT_EQ(
      client.Put(h200, Measured("faster", 1))->winner().measurement().config(),
      "first");

  const Answers answers = client
                              .Lookup({h200, Gemm({.device = "NVIDIA H20"}),
                                       Gemm({.arch = "sm100"}), Gemm()})
                              .value();
  EXPECT_EQ(answers.Unpack(0).match(), v1::MATCH_EXACT);
  EXPECT_EQ(answers.Unpack(0).time_us(), 10);
  EXPECT_EQ(answers.Unpack(1).match(), v1::MATCH_MISS);
  EXPECT_EQ(answers.Unpack(2).match(), v1::MATCH_MISS);
  EXPECT_EQ(answers.Unpack(3).match(), v1::MATCH_COMPATIBLE);
  EXPECT_EQ(answers.config(1), "");
  EXPECT_EQ(answers.config(3), "first");

  ASSERT_OK(server_.Push({{h200, Measured("bundled")}}).status());
  const Bundle bundle = client.FetchBundle("test@1").value();
  server_.Stop();
  EXPECT_EQ(bundle.Lookup(h200).config(), "bundled");
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(ClientTest, TheCallersOwnMistakesDoNotPauseIt) {
  Client client(OptionsFor(server_.endpoint()));
  EXPECT_TRUE(Fails(client.FetchBundle("absent"), absl::StatusCode::kNotFound));
  EXPECT_TRUE(IsBadInput(client.Put(Gemm(), Measured("")), "empty"));
  ASSERT_OK(client.Lookup(Gemm()).status());
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(ClientTest, AHungServerCostsOneDeadlineAndOneWarning) {
  const SilentPort port;
  Client::Options options = OptionsFor({.url = port.url()});
  options.timeout = absl::Milliseconds(200);
  Client client(options);
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(
        Fails(client.Lookup(Gemm()), absl::StatusCode::kDeadlineExceeded));
    ASSERT_FALSE(client.Put(Gemm(), Measured("a")).ok());
    ASSERT_FALSE(client.FetchBundle("test").ok());
  }
  EXPECT_EQ(port.TakeConnections(), 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(port.url())));
}

TEST_F(ClientTest, AWrongTokenOrSettingIsAnErrorAndNeverAMiss) {
  const Endpoint good = server_.endpoint();
  for (const Endpoint& endpoint :
       std::vector<Endpoint>{{good.url, "wrong"},
                             {good.url, "line\nfeed"},
                             {good.url, good.token, "a b"},
                             {"http://127.0.0.1:1", good.token}}) {
    warnings_.clear();
    Client client(OptionsFor(endpoint));
    EXPECT_FALSE(client.Lookup(Gemm()).ok());
    EXPECT_FALSE(client.Lookup(Gemm()).ok());
    ASSERT_EQ(warnings_.size(), 1);
    EXPECT_THAT(warnings_[0], testing::Not(HasSubstr(good.token)));
  }
}

TEST_F(ClientTest, RecoversFromEachOutageWithoutWarningAgain) {
  Client client(OptionsFor(server_.endpoint()));
  ASSERT_OK(client.Put(Gemm(), Measured("kept")).status());
  for (int outage = 0; outage < 2; ++outage) {
    server_.Stop();
    EXPECT_TRUE(Fails(client.Lookup(Gemm()), absl::StatusCode::kUnavailable));
    server_.Start();
    const absl::Time deadline = absl::Now() + absl::Minutes(1);
    while (!client.Lookup(Gemm()).ok() && absl::Now() < deadline)
      absl::SleepFor(absl::Milliseconds(5));
    EXPECT_EQ(client.Lookup(Gemm()).value_or(v1::Answer()).config(), "kept");
  }
  EXPECT_EQ(warnings_.size(), 1);
}

TEST_F(ClientTest, ARestartBetweenCallsGoesUnnoticed) {
  Client client(OptionsFor(server_.endpoint()));
  ASSERT_OK(client.Put(Gemm(), Measured("kept")).status());
  server_.Stop();
  server_.Start();
  EXPECT_EQ(client.Lookup(Gemm()).value_or(v1::Answer()).config(), "kept");
  EXPECT_THAT(warnings_, IsEmpty());
}

}  // namespace
}  // namespace tunebank
