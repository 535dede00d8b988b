#ifndef TUNEBANK_TESTS_BENCH_REDIS_LOAD_H_
#define TUNEBANK_TESTS_BENCH_REDIS_LOAD_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tunebank {

// A command in its wire form, and the bytes that must come back.
struct Exchange {
  std::string command;
  std::string reply;
};

std::string BulkReply(absl::string_view value);

// Many connections to a Redis server on loopback, driven by one thread. Exits
// on any error.
class RedisLoad {
 public:
  // Waits for the server to come up. `token` may be empty.
  RedisLoad(int port, const std::string& token, size_t connections);
  RedisLoad(const RedisLoad&) = delete;
  RedisLoad& operator=(const RedisLoad&) = delete;
  ~RedisLoad();

  // Each connection sends `pipeline` commands, and awaits their replies before
  // it sends more. Returns whether all were right.
  bool Try(const std::vector<Exchange>& exchanges, size_t pipeline);
  void Run(const std::vector<Exchange>& exchanges, size_t pipeline);

 private:
  const int poller_;
  std::vector<int> sockets_;
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_REDIS_LOAD_H_
