#ifndef TUNEBANK_UTIL_THREADS_H_
#define TUNEBANK_UTIL_THREADS_H_

#include <algorithm>
#include <cstddef>
#include <thread>

namespace tunebank {

// How many threads one large request may keep busy.
inline size_t WorkerThreads() {
  static const size_t kCount =
      std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return kCount;
}

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_THREADS_H_
