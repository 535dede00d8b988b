// For the two source files that speak a protocol over Asio. Others include
// listen.h or a door's own header.

#ifndef TUNEBANK_SERVER_NET_TCP_SERVER_H_
#define TUNEBANK_SERVER_NET_TCP_SERVER_H_

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "server/door.h"

namespace tunebank {

// Serves one connection, on that connection's strand. It may end by exception.
using Conversation =
    std::function<boost::asio::awaitable<void>(boost::asio::ip::tcp::socket)>;

// Runs `converse` for each connection, on `threads` threads. Destroying the
// door stops those threads, calls `on_stop`, and closes every connection.
// Unavailable if it cannot listen.
absl::StatusOr<std::unique_ptr<Door>> ServeTcp(
    const Address& address, int threads, Conversation converse,
    std::function<void()> on_stop = [] {});

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_NET_TCP_SERVER_H_
