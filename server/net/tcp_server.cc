#include "server/net/tcp_server.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/net/listen.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

absl::StatusOr<tcp::acceptor> Listen(asio::io_context& context,
                                     const Address& address) {
  try {
    return tcp::acceptor(
        context, *tcp::resolver(context).resolve(address.host,
                                                 std::to_string(address.port)));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", address.ToString(), ": ", error.code().message()));
  }
}

class TcpServer : public Door {
 public:
  TcpServer(Conversation converse, std::function<void()> on_stop)
      : converse_(std::move(converse)), on_stop_(std::move(on_stop)) {}

  ~TcpServer() override {
    context_.stop();
    for (std::thread& thread : threads_) thread.join();
    on_stop_();
  }

  absl::Status Start(const Address& address, int threads) {
    ASSIGN_OR_RETURN(tcp::acceptor acceptor, Listen(context_, address));
    address_ = {address.host, acceptor.local_endpoint().port()};
    asio::co_spawn(context_, Accept(std::move(acceptor)), asio::detached);
    for (int i = 0; i < threads; ++i)
      threads_.emplace_back([this] { context_.run(); });
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  asio::awaitable<void> Accept(tcp::acceptor acceptor) {
    while (true) {
      tcp::socket socket(asio::make_strand(context_));
      boost::system::error_code error;
      co_await acceptor.async_accept(
          socket, asio::redirect_error(asio::use_awaitable, error));
      if (error) {  // Out of descriptors, most likely.
        asio::steady_timer pause(context_, std::chrono::milliseconds(100));
        co_await pause.async_wait(asio::use_awaitable);
        continue;
      }
      socket.set_option(tcp::no_delay(true), error);
      socket.set_option(tcp::socket::keep_alive(true), error);
      const auto strand = socket.get_executor();
      asio::co_spawn(strand, converse_(std::move(socket)), asio::detached);
    }
  }

  const Conversation converse_;
  const std::function<void()> on_stop_;
  Address address_;
  asio::io_context context_;
  std::vector<std::thread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> ServeTcp(const Address& address,
                                               int threads,
                                               Conversation converse,
                                               std::function<void()> on_stop) {
  auto server =
      std::make_unique<TcpServer>(std::move(converse), std::move(on_stop));
  RETURN_IF_ERROR(server->Start(address, threads));
  return server;
}

absl::Status CheckCanListen(const Address& address) {
  asio::io_context context;
  return Listen(context, address).status();
}

}  // namespace tunebank
