#include "server/redis/redis_door.h"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "proto/limits.h"
#include "server/net/tcp_server.h"
#include "server/redis/redis_session.h"
#include "server/redis/resp.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

namespace asio = boost::asio;

// Writes wait for the disk on threads of their own, and share its syncs.
constexpr size_t kWriterThreads = 64;

asio::awaitable<void> ExecuteCommand(RedisSession& session,
                                     RedisSession::Words command) {
  session.Execute(command);
  co_return;
}

asio::awaitable<void> SendReplies(asio::ip::tcp::socket& socket,
                                  std::string& output) {
  if (output.empty()) co_return;
  co_await asio::async_write(socket, asio::buffer(output), asio::use_awaitable);
  output.clear();
  if (output.capacity() > limits::kMiB) output.shrink_to_fit();
}

class RedisDoor : public Door {
 public:
  explicit RedisDoor(Bank& bank) : bank_(bank) {}

  absl::Status Start(const Address& address) {
    const auto threads =
        std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U);
    // Writes in progress finish. Those still queued refer to their connections.
    const auto stop_writers = [this] { writers_.reset(); };
    ASSIGN_OR_RETURN(
        server_,
        ServeTcp(address, static_cast<int>(threads),
                 std::bind_front(&RedisDoor::Converse, this), stop_writers));
    return absl::OkStatus();
  }

  const Address& address() const override { return server_->address(); }

 private:
  asio::awaitable<void> Converse(asio::ip::tcp::socket socket) {
    RedisSession session(bank_);
    RespReader reader;
    std::vector<absl::string_view> command;
    std::array<char, 16 * limits::kKiB> received;
    for (bool open = true; open && !session.wants_to_close();) {
      reader.set_trusted(session.signed_in());
      const absl::StatusOr<bool> whole = reader.Next(command);
      if (!whole.ok()) {
        // A job survives a closed connection, but not an error reply.
        session.NoteRefusal("a connection", whole.status());
        open = false;
      } else if (!*whole) {
        co_await SendReplies(socket, session.output());
        const size_t size = co_await socket.async_read_some(
            asio::buffer(received), asio::use_awaitable);
        reader.Append({received.data(), size});
      } else if (RedisSession::IsWrite(command)) {
        co_await asio::co_spawn(*writers_, ExecuteCommand(session, command),
                                asio::use_awaitable);
      } else {
        session.Execute(command);
        if (session.output().size() > limits::kPieceBytes) {
          co_await SendReplies(socket, session.output());
        }
      }
    }
    co_await SendReplies(socket, session.output());
  }

  Bank& bank_;
  std::optional<asio::thread_pool> writers_{std::in_place, kWriterThreads};
  std::unique_ptr<Door> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenRedisDoor(Bank& bank,
                                                    const Address& address) {
  auto door = std::make_unique<RedisDoor>(bank);
  RETURN_IF_ERROR(door->Start(address));
  return door;
}

}  // namespace tunebank
