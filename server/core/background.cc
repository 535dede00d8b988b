#include "server/core/background.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "util/threads.h"

namespace tunebank {

void PostToBackground(std::function<void()> task) {
  static auto& pool = *new boost::asio::thread_pool(WorkerThreads());
  boost::asio::post(pool, std::move(task));
}

}  // namespace tunebank
