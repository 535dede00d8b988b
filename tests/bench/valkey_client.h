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

  // Pipelines a SET. The server gets them while more are being queued.
  void QueueSet(absl::string_view key, absl::string_view value);
  // Returns how many SETs were acknowledged.
  size_t AwaitSets();

 private:
  void Flush();
  Reply NextReply();

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::string unsent_;
  size_t queued_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_VALKEY_CLIENT_H_
