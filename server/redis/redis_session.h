#ifndef TUNEBANK_SERVER_REDIS_REDIS_SESSION_H_
#define TUNEBANK_SERVER_REDIS_REDIS_SESSION_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "server/core/bank.h"
#include "server/redis/resp.h"

namespace tunebank {

// Carries out the commands of one Redis connection. Not thread-safe.
//
// Any error reply to a GET or a SET crashes a PyTorch job, so those are
// answered with nil when they are refused, and counted and logged.
class RedisSession {
 public:
  using Words = absl::Span<const absl::string_view>;

  // `bank` must outlive the session.
  explicit RedisSession(Bank& bank);

  // Whether a command may wait for the disk.
  static bool IsWrite(Words command);

  // `command` is not empty. Adds its reply to the output.
  void Execute(Words command);

  // Takes a small SET, whose words must last until it is answered, in place of
  // Execute. Returns false for any other command.
  bool DeferSet(Words command);
  // The caller stores these, and calls AnswerSets, before any other command.
  std::vector<StockCache::Write>& deferred_sets() { return sets_; }
  void AnswerSets();

  // Likewise for a GET. The caller calls AnswerGets before any other command.
  bool DeferGet(Words command);
  void AnswerGets();

  // Counts and logs something that the client will not hear of.
  void NoteRefusal(absl::string_view what, const absl::Status& why);

  // Replies that the caller is to send, and then clear.
  std::string& output() { return reply_.output(); }

  bool signed_in() const { return caller_.ok(); }
  bool wants_to_close() const { return closing_; }

 private:
  // Each gets the words after the command's name.
  void Auth(Words arguments);
  void Client(Words arguments);
  void Delete(Words keys);
  void Echo(Words arguments);
  void Exists(Words keys);
  void Get(Words keys);
  void Hello(Words arguments);
  void Info(Words arguments);
  void MultiGet(Words keys);
  void Ping(Words arguments);
  void Quit(Words arguments);
  void Select(Words arguments);
  void Set(Words arguments);

  // Replies with an error if it returns false.
  bool SignIn(absl::string_view user, absl::string_view token);
  void AnswerSet(const absl::Status& status);
  void CheckToken();
  void SetJob(absl::string_view name);
  void Fail(const absl::Status& error);

  Bank& bank_;
  RespWriter reply_;
  absl::StatusOr<Caller> caller_;
  std::string signed_in_namespace_;
  std::vector<StockCache::Write> sets_;
  std::vector<absl::string_view> gets_;
  bool closing_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_REDIS_REDIS_SESSION_H_
