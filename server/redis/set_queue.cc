#include "server/redis/set_queue.h"

#include <utility>

namespace tunebank {
namespace {

constexpr size_t kSetsPerTransaction = 2000;

}  // namespace

bool SetQueue::Add(std::vector<StockCache::Write>& writes,
                   std::function<void()> done) {
  const absl::MutexLock lock(&mutex_);
  waiters_.push_back({&writes, std::move(done)});
  return !std::exchange(draining_, true);
}

void SetQueue::Drain() {
  while (true) {
    std::vector<std::function<void()>> replies;
    std::vector<StockCache::Write*> writes;
    {
      const absl::MutexLock lock(&mutex_);
      draining_ = !waiters_.empty();
      if (!draining_) return;
      for (; !waiters_.empty() && writes.size() < kSetsPerTransaction;
           waiters_.pop_front()) {
        for (StockCache::Write& write : *waiters_.front().writes)
          writes.push_back(&write);
        replies.push_back(std::move(waiters_.front().done));
      }
    }
    stock_.SetAll(writes);
    for (const std::function<void()>& reply : replies) reply();
  }
}

}  // namespace tunebank
