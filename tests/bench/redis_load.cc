#include "tests/bench/redis_load.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/bench/child_process.h"
#include "tests/bench/valkey_client.h"

namespace tunebank {
namespace {

int ConnectToLoopback(int port) {
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(port),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  for (int attempt = 0;; ++attempt, absl::SleepFor(absl::Milliseconds(1))) {
    Require(attempt < 60'000, "a server did not start");
    const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(connection, reinterpret_cast<const sockaddr*>(&address),
                sizeof(address)) == 0)
      return connection;
    close(connection);
  }
}

}  // namespace

std::string BulkReply(absl::string_view value) {
  return absl::StrCat("$", value.size(), "\r\n", value, "\r\n");
}

RedisLoad::RedisLoad(int port, const std::string& token, size_t connections)
    : poller_(epoll_create1(EPOLL_CLOEXEC)) {
  for (uint64_t i = 0; i < connections; ++i) {
    epoll_event event = {.events = EPOLLIN, .data = {.u64 = i}};
    epoll_ctl(poller_, EPOLL_CTL_ADD,
              sockets_.emplace_back(ConnectToLoopback(port)), &event);
  }
  if (!token.empty())
    Run(std::vector<Exchange>(
            connections, {ValkeyClient::Encode({"AUTH", token}), "+OK\r\n"}),
        1);
}

RedisLoad::~RedisLoad() {
  for (const int each : sockets_) close(each);
  close(poller_);
}

bool RedisLoad::Try(const std::vector<Exchange>& exchanges, size_t pipeline) {
  std::vector<std::string> awaited(sockets_.size());
  size_t next = 0;
  size_t busy = 0;
  std::string bytes;
  const auto send_more = [&](size_t i) {
    bytes.clear();
    for (size_t count = 0; count < pipeline && next < exchanges.size();
         ++count, ++next) {
      bytes += exchanges[next].command;
      awaited[i] += exchanges[next].reply;
    }
    if (bytes.empty()) return;
    Require(std::cmp_equal(write(sockets_[i], bytes.data(), bytes.size()),
                           bytes.size()),
            "a write failed");
    ++busy;
  };
  for (size_t i = 0; i < sockets_.size(); ++i) send_more(i);
  std::array<epoll_event, 64> events{};
  std::string received(1 << 16, '\0');
  while (busy > 0) {
    const int ready = epoll_wait(poller_, events.data(), events.size(), -1);
    for (int e = 0; e < ready; ++e) {
      const size_t i = events.at(e).data.u64;
      const ssize_t size = read(sockets_[i], received.data(), received.size());
      if (size <= 0 || awaited[i].compare(0, size, received, 0, size) != 0)
        return false;
      if (!awaited[i].erase(0, size).empty()) continue;
      --busy;
      send_more(i);
    }
  }
  return true;
}

void RedisLoad::Run(const std::vector<Exchange>& exchanges, size_t pipeline) {
  Require(Try(exchanges, pipeline), "a reply is wrong");
}

}  // namespace tunebank
