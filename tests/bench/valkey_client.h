#ifndef TUNEBANK_TESTS_BENCH_VALKEY_CLIENT_H_
#define TUNEBANK_TESTS_BENCH_VALKEY_CLIENT_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

struct redisContext;
struct redisReply;

namespace tunebank {

// hiredis, used in its fastest way. Exits on any error.
class ValkeyClient {
 public:
  using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

  // Waits for the server to come up.
  explicit ValkeyClient(int port);

  // A command in its wire form, so that it can be built outside the timing.
  static std::string Encode(const std::vector<absl::string_view>& words);

  Reply Call(const std::string& encoded);

  // Pipelines a SET or, with more rows a command, a part of an MSET. The server
  // gets them while more are being queued.
  void QueueSet(absl::string_view key, absl::string_view value,
                size_t rows_per_command = 1);
  // Returns how many rows were acknowledged.
  size_t AwaitSets();

 private:
  void EndCommand();
  void Flush();
  Reply NextReply();

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::string unsent_;
  std::string pairs_;  // Of the command being built.
  size_t pair_count_ = 0;
  size_t commands_ = 0;
  size_t rows_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_VALKEY_CLIENT_H_
