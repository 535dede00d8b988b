#ifndef TUNEBANK_SERVER_NET_TCP_SERVER_H_
#define TUNEBANK_SERVER_NET_TCP_SERVER_H_

// For the two source files that speak a protocol over Asio. Others include
// listen.h or a door's own header.

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/door.h"

namespace tunebank {

// One connection, plain or TLS, for use on its own thread. Reading and writing
// throw once it has closed.
class Peer {
 public:
  virtual ~Peer() = default;

  // Some bytes, which last until the next read.
  virtual boost::asio::awaitable<absl::string_view> Read() = 0;
  virtual boost::asio::awaitable<void> Write(absl::string_view bytes) = 0;

  // Runs `task`, which may block, on a worker thread.
  virtual boost::asio::awaitable<void> RunBlocking(
      const std::function<void()>& task) = 0;

  // Waits until the function that `start` is given has been called, on any
  // thread.
  virtual boost::asio::awaitable<void> Await(
      const std::function<void(std::function<void()>)>& start) = 0;

  // Runs `task` without waiting for it, on one thread that all connections
  // share. So its caches stay warm, and it has but one heap to grow.
  virtual void Post(std::function<void()> task) = 0;

  // The connection is closed after this long, unless this is called again.
  virtual void CloseIn(std::chrono::seconds time) = 0;

  // Until then it is a stranger, which newer connections can push out.
  virtual void NoteSignedIn() = 0;
};

struct TcpOptions {
  size_t threads = 1;
  size_t workers = 1;
  // Past the first, the oldest stranger is closed. Past the second, a new
  // connection is.
  size_t max_strangers = 0;
  size_t max_connections = 0;
};

// Serves one connection. It may end by exception.
using Conversation = std::function<boost::asio::awaitable<void>(Peer&)>;

// Destroying the door lets the workers' tasks in progress finish, and closes
// every connection. Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> ServeTcp(const Listener& listener,
                                               const TcpOptions& options,
                                               Conversation converse);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_NET_TCP_SERVER_H_
