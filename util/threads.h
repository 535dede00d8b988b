#ifndef TUNEBANK_UTIL_THREADS_H_
#define TUNEBANK_UTIL_THREADS_H_

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tunebank {

// For good, and for the threads that this one starts.
inline void LowerThreadPriority() { setpriority(PRIO_PROCESS, gettid(), 15); }

// How many threads one large request may keep busy.
inline size_t WorkerThreads() {
  static const size_t kCount =
      std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return kCount;
}

// Cuts `size` items into even runs, which are worked on at once.
class ParallelRuns {
 public:
  // There is one run, unless each would have `least_per_run` items.
  ParallelRuns(size_t size, size_t least_per_run)
      : size_(size),
        count_(std::clamp<size_t>(size / least_per_run, 1, WorkerThreads())) {}

  size_t count() const { return count_; }

  // Calls `work` for each run, the first on this thread, and waits for all.
  // Returns the error of the first that fails.
  using Work =
      absl::FunctionRef<absl::Status(size_t run, size_t first, size_t size)>;
  absl::Status ForEach(Work work) const;

 private:
  const size_t size_;
  const size_t count_;
};

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_THREADS_H_
