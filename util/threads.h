#ifndef TUNEBANK_UTIL_THREADS_H_
#define TUNEBANK_UTIL_THREADS_H_

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <thread>

namespace tunebank {

// For good, and for the threads that this one starts.
inline void LowerThreadPriority() { setpriority(PRIO_PROCESS, gettid(), 15); }

// How many threads one large request may keep busy.
inline size_t WorkerThreads() {
  static const size_t kCount =
      std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return kCount;
}

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_THREADS_H_
