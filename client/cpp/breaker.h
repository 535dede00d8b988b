#ifndef TUNEBANK_CLIENT_CPP_BREAKER_H_
#define TUNEBANK_CLIENT_CPP_BREAKER_H_

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace tunebank {

// Keeps a client from waiting for a sick server more than once. Thread-safe.
//
// A failed call starts an outage, during which calls fail at once. A background
// thread probes the server, and the outage ends with its first answer. A server
// may also answer probes while it fails real calls. After two such failures in
// a row, that kind of call is paused or, if it timed out, all calls are.
//
// The Python client has the same rules, and tests/e2e/test_client_cases.py
// holds both to them.
class Breaker {
 public:
  // Returns whether the server answers, within `timeout` or when it is stopped.
  // `is_first` is true for the first of an outage.
  using Probe = std::function<bool(bool is_first, const std::stop_token&)>;

  Breaker(absl::Duration timeout, absl::Duration pause, Probe probe);
  ~Breaker();

  // The failure that keeps this kind of call from being made, or OK.
  absl::Status Check(const std::string& kind) const;

  void NoteAnswer(const std::string& kind);
  void NoteFailure(const std::string& kind, absl::Time started,
                   const absl::Status& failure);

  // Waits for the end of an outage that has only just begun. Returns whether
  // there is no outage.
  bool AwaitRecovery() const;

 private:
  struct Pause {
    absl::Status failure;
    absl::Time until = absl::InfinitePast();
  };

  void Watch(const std::stop_token& stop, const std::string& kind);
  void CountStrike(const std::string& kind)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const absl::Duration timeout_;
  const absl::Duration pause_;
  const Probe probe_;

  mutable absl::Mutex mutex_;
  absl::Status outage_ ABSL_GUARDED_BY(mutex_);  // OK if there is none.
  absl::Time wait_until_ ABSL_GUARDED_BY(mutex_);
  absl::Time recovered_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  bool has_answered_ ABSL_GUARDED_BY(mutex_) = false;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  // By kind: the failures in a row that no outage explains.
  std::map<std::string, int> strikes_ ABSL_GUARDED_BY(mutex_);
  // By kind; the empty one is all calls.
  std::map<std::string, Pause> pauses_ ABSL_GUARDED_BY(mutex_);
  std::jthread watcher_;  // Replaced only under the mutex.
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_BREAKER_H_
