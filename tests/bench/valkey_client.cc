#include "tests/bench/valkey_client.h"

#include <hiredis/hiredis.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/bench/child_process.h"

namespace tunebank {

ValkeyClient::ValkeyClient(int port) : context_(nullptr, redisFree) {
  for (int attempt = 0; context_ == nullptr || context_->err != 0; ++attempt) {
    Require(attempt < 500, "Valkey did not start");
    absl::SleepFor(absl::Milliseconds(20));
    context_.reset(redisConnect("127.0.0.1", port));
  }
  // By default it frees and regrows its buffer for each large reply.
  context_->reader->maxbuf = 0;
}

std::string ValkeyClient::Encode(const std::vector<absl::string_view>& words) {
  std::string command = absl::StrCat("*", words.size(), "\r\n");
  for (const absl::string_view word : words) {
    absl::StrAppend(&command, "$", word.size(), "\r\n", word, "\r\n");
  }
  return command;
}

ValkeyClient::Reply ValkeyClient::Call(const std::string& encoded) {
  redisAppendFormattedCommand(context_.get(), encoded.data(), encoded.size());
  return NextReply();
}

void ValkeyClient::QueueSet(absl::string_view key, absl::string_view value,
                            size_t rows_per_command) {
  absl::StrAppend(&pairs_, "$", key.size(), "\r\n", key, "\r\n$", value.size(),
                  "\r\n", value, "\r\n");
  if (++pair_count_ == rows_per_command) EndCommand();
  if (unsent_.size() >= size_t{256} << 10) Flush();
}

size_t ValkeyClient::AwaitSets() {
  if (pair_count_ > 0) EndCommand();
  Flush();
  for (; commands_ > 0; --commands_) NextReply();
  return std::exchange(rows_, 0);
}

void ValkeyClient::EndCommand() {
  absl::StrAppend(&unsent_, "*", 1 + 2 * pair_count_,
                  pair_count_ == 1 ? "\r\n$3\r\nSET\r\n" : "\r\n$4\r\nMSET\r\n",
                  pairs_);
  pairs_.clear();
  rows_ += std::exchange(pair_count_, 0);
  ++commands_;
}

void ValkeyClient::Flush() {
  redisAppendFormattedCommand(context_.get(), unsent_.data(), unsent_.size());
  unsent_.clear();
  for (int done = 0; done == 0;) {
    Require(redisBufferWrite(context_.get(), &done) == REDIS_OK,
            "cannot write to Valkey");
  }
}

ValkeyClient::Reply ValkeyClient::NextReply() {
  void* raw = nullptr;
  if (redisGetReply(context_.get(), &raw) != REDIS_OK)
    Require(false, context_->errstr);
  Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
  if (reply->type == REDIS_REPLY_ERROR) Require(false, reply->str);
  return reply;
}

}  // namespace tunebank
