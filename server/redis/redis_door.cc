#include "server/redis/redis_door.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/net/tcp_server.h"
#include "server/redis/redis_session.h"
#include "server/redis/resp.h"
#include "server/redis/set_queue.h"

namespace tunebank {
namespace {

using boost::asio::awaitable;

// Writes wait for the disk on threads of their own, and share its syncs.
constexpr size_t kWriterThreads = 16;

// A stranger's time runs out however busy it is.
void AllowMoreTime(const RedisSession& session, bool is_idle, Peer& peer) {
  if (!session.signed_in()) return;
  peer.NoteSignedIn();
  peer.CloseIn(is_idle ? limits::kRedisIdleTime : limits::kStallTime);
}

awaitable<void> SendReplies(RedisSession& session, Peer& peer) {
  std::string& output = session.output();
  AllowMoreTime(session, /*is_idle=*/false, peer);
  co_await peer.Write(output);
  output.clear();
  if (output.capacity() > limits::kMiB) output.shrink_to_fit();
}

awaitable<void> SpeakRedis(Bank& bank, SetQueue& sets,
                           const Metrics::Meter& meter, Peer& peer) {
  RedisSession session(bank);
  RespReader reader;
  std::vector<absl::string_view> command;
  const std::function<void()> execute = [&] { session.Execute(command); };
  const std::function<void(std::function<void()>)> store_sets =
      [&](std::function<void()> done) {
        if (sets.Add(session.deferred_sets(), std::move(done)))
          peer.Post([&sets] { sets.Drain(); });
      };
  peer.CloseIn(limits::kStallTime);
  absl::Time start;
  for (bool open = true; open && !session.wants_to_close();) {
    reader.set_trusted(session.signed_in());
    const absl::StatusOr<bool> whole = reader.Next(command);
    if (whole.value_or(false) && session.DeferGet(command)) continue;
    session.AnswerGets();
    if (whole.value_or(false) && session.DeferSet(command)) continue;
    if (!session.deferred_sets().empty()) {
      co_await peer.Await(store_sets);
      session.AnswerSets();
    }
    if (!whole.ok()) {
      // A job survives a closed connection, but not an error reply.
      session.NoteRefusal("a connection", whole.status());
      open = false;
    } else if (!*whole) {
      if (!session.output().empty()) {
        meter(absl::StatusCode::kOk, absl::Now() - start);
        co_await SendReplies(session, peer);
      }
      AllowMoreTime(session, reader.is_between_commands(), peer);
      reader.Append(co_await peer.Read());
      start = absl::Now();
    } else if (session.signed_in() && RedisSession::IsWrite(command)) {
      co_await peer.RunBlocking(execute);
    } else {
      session.Execute(command);
      if (session.output().size() >
          (session.signed_in() ? limits::kPieceBytes : limits::kKiB))
        co_await SendReplies(session, peer);
    }
  }
  if (!session.output().empty()) co_await SendReplies(session, peer);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Door>> OpenRedisDoor(Bank& bank,
                                                    Metrics& metrics,
                                                    const Listener& listener) {
  const TcpOptions options = {
      .threads = std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U),
      .workers = kWriterThreads,
      .max_strangers = limits::kRedisStrangers,
      .max_connections = limits::kRedisConnections};
  return ServeTcp(listener, options,
                  [&bank, sets = std::make_shared<SetQueue>(bank.stock),
                   meter = metrics.MeterFor("redis", "commands")](Peer& peer) {
                    return SpeakRedis(bank, *sets, meter, peer);
                  });
}

}  // namespace tunebank
