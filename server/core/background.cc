#include "server/core/background.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "util/threads.h"

namespace tunebank {

void PostToBackground(std::function<void()> task) {
  static auto& pool = *new boost::asio::thread_pool(WorkerThreads());
  boost::asio::post(pool, [task = std::move(task)] {
    LowerThreadPriority();
    task();
  });
}

}  // namespace tunebank
