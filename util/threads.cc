#include "util/threads.h"

#include <future>
#include <vector>

namespace tunebank {

absl::Status ParallelRuns::ForEach(Work work) const {
  const auto work_on = [&](size_t run) {
    const size_t first = size_ * run / count_;
    return work(run, first, size_ * (run + 1) / count_ - first);
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t run = 1; run < count_; ++run)
    others.push_back(std::async(std::launch::async, work_on, run));
  absl::Status status = work_on(0);
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

}  // namespace tunebank
