#ifndef TUNEBANK_SERVER_CORE_BACKGROUND_H_
#define TUNEBANK_SERVER_CORE_BACKGROUND_H_

#include <functional>
#include <future>
#include <memory>
#include <utility>

namespace tunebank {

// Runs `task`, which must not wait for anything, on one of a few threads of low
// priority. Those last, and so keep their buffers from task to task.
void PostToBackground(std::function<void()> task);

template <typename Task>
auto RunInBackground(Task task) {
  const auto packaged =
      std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
  auto result = packaged->get_future();
  PostToBackground([packaged] { (*packaged)(); });
  return result;
}

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_BACKGROUND_H_
