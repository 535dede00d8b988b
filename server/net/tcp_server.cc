#include "server/net/tcp_server.h"

#include <array>
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <list>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/log.h"
#include "server/net/listen.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::chrono::seconds kHandshakeTime(10);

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

absl::StatusOr<asio::ssl::context> NewTlsContext(const TlsKeys& keys) {
  try {
    asio::ssl::context context(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_password_callback(
        [](size_t /*size*/, auto /*purpose*/) { return ""; });
    context.use_certificate_chain(asio::buffer(keys.certificate));
    context.use_private_key(asio::buffer(keys.key), asio::ssl::context::pem);
    if (SSL_CTX_check_private_key(context.native_handle()) != 1)
      return BadInput("the TLS key is not the certificate's");
    if (!keys.client_authority.empty()) {
      context.add_certificate_authority(asio::buffer(keys.client_authority));
      context.set_verify_mode(asio::ssl::verify_peer |
                              asio::ssl::verify_fail_if_no_peer_cert);
      // Without one, a client that resumes its session is refused.
      const std::array<unsigned char, 1> id = {1};
      SSL_CTX_set_session_id_context(context.native_handle(), id.data(),
                                     id.size());
    }
    return context;
  } catch (const boost::system::system_error& error) {
    return BadInput("the TLS certificate, key or authority cannot be used: ",
                    error.what());
  }
}

struct Workers {
  explicit Workers(size_t threads) : blocking(threads) {}

  asio::thread_pool blocking;
  asio::thread_pool serial{1};
};

class TcpPeer;

// One thread, and the connections that it serves.
struct EventLoop {
  // Before the context, whose coroutines leave these lists as they end.
  std::list<TcpPeer*> strangers;  // The oldest first.
  std::list<TcpPeer*> known;
  int64_t seconds = 0;  // A coarse clock.
  asio::io_context context{1};
  std::thread thread;
};

class TcpPeer : public Peer {
 public:
  TcpPeer(tcp::socket socket, EventLoop& loop, Workers& workers)
      : socket_(std::move(socket)),
        loop_(loop),
        workers_(workers),
        list_(&loop.strangers),
        place_(list_->insert(list_->end(), this)) {}
  ~TcpPeer() override { list_->erase(place_); }

  asio::awaitable<void> Handshake(asio::ssl::context& context) {
    TcpPeer::CloseIn(kHandshakeTime);
    co_await tls_.emplace(socket_, context)
        .async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
  }

  asio::awaitable<absl::string_view> Read() override {
    size_t size = 0;
    if (tls_.has_value()) {
      size = co_await tls_->async_read_some(asio::buffer(received_),
                                            asio::use_awaitable);
    } else {
      size = co_await socket_.async_read_some(asio::buffer(received_),
                                              asio::use_awaitable);
    }
    co_return absl::string_view(received_.data(), size);
  }

  asio::awaitable<void> Write(absl::string_view bytes) override {
    const asio::const_buffer buffer(bytes.data(), bytes.size());
    if (tls_.has_value()) {
      co_await asio::async_write(*tls_, buffer, asio::use_awaitable);
    } else {
      co_await asio::async_write(socket_, buffer, asio::use_awaitable);
    }
  }

  asio::awaitable<void> RunBlocking(
      const std::function<void()>& task) override {
    const std::function<void(std::function<void()>)> start =
        [&](std::function<void()> done) {
          asio::post(workers_.blocking, [&task, done = std::move(done)] {
            task();
            done();
          });
        };
    co_await Await(start);
  }

  asio::awaitable<void> Await(
      const std::function<void(std::function<void()>)>& start) override {
    const int64_t time_left =
        std::exchange(deadline_, INT64_MAX) - loop_.seconds;
    start([this] { asio::post(loop_.context, [this] { woken_.cancel(); }); });
    boost::system::error_code cancelled;
    co_await woken_.async_wait(
        asio::redirect_error(asio::use_awaitable, cancelled));
    deadline_ = loop_.seconds + time_left;
  }

  void Post(std::function<void()> task) override {
    asio::post(workers_.serial, std::move(task));
  }

  void CloseIn(std::chrono::seconds time) override {
    deadline_ = loop_.seconds + time.count();
  }

  void NoteSignedIn() override {
    if (list_ != &loop_.known)
      loop_.known.splice(loop_.known.end(), *std::exchange(list_, &loop_.known),
                         place_);
  }

  bool IsOverdue() const { return loop_.seconds > deadline_; }

  // Its conversation ends soon after. Until then it is no stranger to push out.
  void Close() {
    TcpPeer::NoteSignedIn();
    boost::system::error_code ignored;
    socket_.close(ignored);
  }

 private:
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  EventLoop& loop_;
  Workers& workers_;
  std::list<TcpPeer*>* list_;
  const std::list<TcpPeer*>::iterator place_;
  int64_t deadline_ = 0;
  asio::steady_timer woken_{loop_.context,
                            asio::steady_timer::time_point::max()};
  std::array<char, size_t{16} * 1024> received_;
};

class TcpServer : public Door {
 public:
  TcpServer(const TcpOptions& options, Conversation converse)
      : options_(options),
        converse_(std::move(converse)),
        loops_(options.threads),
        workers_(std::in_place, options.workers) {}

  ~TcpServer() override {
    for (EventLoop& loop : loops_) loop.context.stop();
    for (EventLoop& loop : loops_) {
      if (loop.thread.joinable()) loop.thread.join();
    }
    // Tasks in progress finish. Those still queued refer to their connections.
    workers_.reset();
    // The first loop's pending accept refers to another.
    while (!loops_.empty()) loops_.pop_front();
  }

  absl::Status Start(const Listener& listener) {
    if (listener.tls.enabled()) {
      ASSIGN_OR_RETURN(tls_, NewTlsContext(listener.tls));
    }
    ASSIGN_OR_RETURN(tcp::acceptor acceptor,
                     Listen(loops_[0].context, listener.address));
    address_ = {listener.address.host, acceptor.local_endpoint().port()};
    asio::co_spawn(loops_[0].context, Accept(std::move(acceptor)),
                   asio::detached);
    for (EventLoop& loop : loops_) {
      asio::co_spawn(loop.context, CloseOverdue(loop), asio::detached);
      loop.thread = std::thread([&loop] { loop.context.run(); });
    }
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  asio::awaitable<void> Accept(tcp::acceptor acceptor) {
    for (size_t count = 0;; ++count) {
      EventLoop& loop = loops_[count % loops_.size()];
      tcp::socket socket(loop.context);
      boost::system::error_code error;
      co_await acceptor.async_accept(
          socket, asio::redirect_error(asio::use_awaitable, error));
      if (error) {  // Out of descriptors, most likely.
        asio::steady_timer pause(acceptor.get_executor(),
                                 std::chrono::milliseconds(100));
        co_await pause.async_wait(asio::use_awaitable);
        continue;
      }
      socket.set_option(tcp::no_delay(true), error);
      socket.set_option(tcp::socket::keep_alive(true), error);
      asio::co_spawn(loop.context, Serve(std::move(socket), loop),
                     asio::detached);
    }
  }

  // Returns whether there is room for one more.
  bool MakeRoom(EventLoop& loop) const {
    const bool is_full = loop.strangers.size() + loop.known.size() >=
                         options_.max_connections / loops_.size();
    if (!loop.strangers.empty() &&
        (is_full ||
         loop.strangers.size() >= options_.max_strangers / loops_.size())) {
      loop.strangers.front()->Close();
    } else if (is_full) {
      LogWarning("too many connections", {{"address", address_.ToString()}});
      return false;
    }
    return true;
  }

  asio::awaitable<void> Serve(tcp::socket socket, EventLoop& loop) {
    if (!MakeRoom(loop)) co_return;
    TcpPeer peer(std::move(socket), loop, *workers_);
    if (tls_.has_value()) co_await peer.Handshake(*tls_);
    co_await converse_(peer);
  }

  static asio::awaitable<void> CloseOverdue(EventLoop& loop) {
    for (asio::steady_timer timer(loop.context);; ++loop.seconds) {
      for (const std::list<TcpPeer*>* peers : {&loop.known, &loop.strangers}) {
        for (auto next = peers->begin(); next != peers->end();) {
          if (TcpPeer* peer = *next++; peer->IsOverdue()) peer->Close();
        }
      }
      timer.expires_after(std::chrono::seconds(1));
      co_await timer.async_wait(asio::use_awaitable);
    }
  }

  const TcpOptions options_;
  const Conversation converse_;
  std::optional<asio::ssl::context> tls_;
  Address address_;
  std::deque<EventLoop> loops_;
  std::optional<Workers> workers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> ServeTcp(const Listener& listener,
                                               const TcpOptions& options,
                                               Conversation converse) {
  auto server = std::make_unique<TcpServer>(options, std::move(converse));
  RETURN_IF_ERROR(server->Start(listener));
  return server;
}

absl::Status CheckCanListen(const Address& address) {
  asio::io_context context;
  return Listen(context, address).status();
}

absl::Status CheckTlsKeys(const TlsKeys& keys) {
  return NewTlsContext(keys).status();
}

}  // namespace tunebank
