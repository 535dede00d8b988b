#ifndef TUNEBANK_UTIL_PERIODIC_H_
#define TUNEBANK_UTIL_PERIODIC_H_

#include <functional>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace tunebank {

// Runs a task on a thread of its own, at once and then after each `pause`.
// Destroying it waits for a run in progress.
class Periodic {
 public:
  Periodic(absl::Duration pause, std::function<void()> task)
      : thread_([this, pause, task = std::move(task)] {
          do {
            task();
          } while (!stop_.WaitForNotificationWithTimeout(pause));
        }) {}
  ~Periodic() {
    stop_.Notify();
    thread_.join();
  }

 private:
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_PERIODIC_H_
