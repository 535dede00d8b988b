#ifndef TUNEBANK_SERVER_REDIS_SET_QUEUE_H_
#define TUNEBANK_SERVER_REDIS_SET_QUEUE_H_

#include <deque>
#include <functional>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/core/stock_cache.h"

namespace tunebank {

// Gathers the SETs of all connections while the disk is busy with earlier ones,
// and stores them together. Thread-safe.
class SetQueue {
 public:
  // `stock` must outlive this.
  explicit SetQueue(StockCache& stock) : stock_(stock) {}

  // `done` is called, on another thread, once each of `writes` has its result.
  // If this returns true, the caller must have Drain called.
  bool Add(std::vector<StockCache::Write>& writes, std::function<void()> done);

  // Stores what is queued, until nothing is.
  void Drain();

 private:
  struct Waiter {
    std::vector<StockCache::Write>* writes;
    std::function<void()> done;
  };

  StockCache& stock_;
  absl::Mutex mutex_;
  std::deque<Waiter> waiters_ ABSL_GUARDED_BY(mutex_);
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_REDIS_SET_QUEUE_H_
