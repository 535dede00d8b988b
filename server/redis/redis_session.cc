#include "server/redis/redis_session.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "server/log.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// The oldest Redis that has all of what is served here. Clients look at it.
constexpr char kRedisVersion[] = "6.0.0";

}  // namespace

RedisSession::RedisSession(Bank& bank)
    : bank_(bank), caller_(bank.gatekeeper.AdmitToken("", "")) {
  if (caller_.ok()) {
    signed_in_namespace_ = caller_->name_space;
  } else {
    caller_ = absl::UnauthenticatedError(
        "no token was sent; it is the URL's password");
  }
}

bool RedisSession::IsWrite(Words command) {
  return absl::EqualsIgnoreCase(command.front(), "SET") ||
         absl::EqualsIgnoreCase(command.front(), "DEL");
}

void RedisSession::Execute(Words command) {
  struct Handler {
    absl::string_view name;
    size_t fewest_arguments;
    size_t most_arguments;
    // If false, the handler does its own checking, or needs none.
    bool needs_token;
    void (RedisSession::*handle)(Words);
  };
  static constexpr Handler kHandlers[] = {
      {"GET", 1, 1, false, &RedisSession::Get},
      {"SET", 2, 2, false, &RedisSession::Set},
      {"MGET", 1, SIZE_MAX, false, &RedisSession::MultiGet},
      {"AUTH", 1, 2, false, &RedisSession::Auth},
      {"HELLO", 0, 6, false, &RedisSession::Hello},
      {"CLIENT", 1, SIZE_MAX, false, &RedisSession::Client},
      {"QUIT", 0, 0, false, &RedisSession::Quit},
      {"PING", 0, 1, true, &RedisSession::Ping},
      {"ECHO", 1, 1, true, &RedisSession::Echo},
      {"SELECT", 1, 1, true, &RedisSession::Select},
      {"EXISTS", 1, SIZE_MAX, true, &RedisSession::Exists},
      {"DEL", 1, SIZE_MAX, true, &RedisSession::Delete},
      {"INFO", 0, SIZE_MAX, true, &RedisSession::Info},
  };
  CheckToken();
  const Words arguments = command.subspan(1);
  for (const Handler& handler : kHandlers) {
    if (!absl::EqualsIgnoreCase(command.front(), handler.name)) continue;
    if (arguments.size() < handler.fewest_arguments ||
        arguments.size() > handler.most_arguments) {
      return Fail(BadInput("wrong number of arguments for '", handler.name,
                           "' command"));
    }
    if (handler.needs_token && !caller_.ok()) return Fail(caller_.status());
    return (this->*handler.handle)(arguments);
  }
  // A web page can post to this port. Its body must not run as commands.
  closing_ = command.front() == "POST" ||
             absl::EqualsIgnoreCase(command.front(), "Host:");
  Fail(BadInput("unknown command ", Quoted(command.front())));
}

void RedisSession::NoteRefusal(absl::string_view what,
                               const absl::Status& why) {
  const uint64_t count = bank_.usage.CountRefusal();
  if (count > 100 && count % 1000 != 0) return;
  LogWarning(
      "Redis refusal",
      {{"count", absl::StrCat(count)}, {"of", what}, {"cause", why.message()}});
}

void RedisSession::Auth(Words arguments) {
  if (SignIn(arguments.size() == 2 ? arguments.front() : "", arguments.back()))
    reply_.Simple("OK");
}

void RedisSession::Client(Words arguments) {
  const bool names = absl::EqualsIgnoreCase(arguments.front(), "SETNAME");
  if (names) SetJob(arguments.back());
  if (names || absl::EqualsIgnoreCase(arguments.front(), "SETINFO")) {
    return reply_.Simple("OK");
  }
  Fail(BadInput("unknown subcommand ", Quoted(arguments.front())));
}

void RedisSession::Delete(Words keys) {
  int64_t count = 0;
  for (const absl::string_view key : keys) {
    const absl::StatusOr<bool> existed = bank_.stock.Delete(*caller_, key);
    if (!existed.ok()) return Fail(existed.status());
    count += *existed ? 1 : 0;
  }
  reply_.Integer(count);
}

void RedisSession::Echo(Words arguments) { reply_.Bulk(arguments.front()); }

void RedisSession::Exists(Words keys) {
  int64_t count = 0;
  for (const absl::string_view key : keys) {
    const auto value = bank_.stock.Get(*caller_, key);
    if (!value.ok()) return Fail(value.status());
    count += value->has_value() ? 1 : 0;
  }
  reply_.Integer(count);
}

void RedisSession::Get(Words keys) {
  const auto answer = [&](const absl::Status& status,
                          std::optional<absl::string_view> value) {
    if (!status.ok()) NoteRefusal("a GET", status);
    if (value.has_value() && output().size() > 2 * limits::kMessageBytes) {
      NoteRefusal("a GET", BadInput("the reply is too large"));
      value.reset();
    }
    value.has_value() ? reply_.Bulk(*value) : reply_.Nil();
  };
  if (caller_.ok()) return bank_.stock.GetAll(*caller_, keys, answer);
  for (size_t i = 0; i < keys.size(); ++i)
    answer(caller_.status(), std::nullopt);
}

bool RedisSession::DeferGet(Words command) {
  // Only autotune results, whose replies are small enough to gather.
  if (command.size() != 2 || command[0] != "GET" ||
      command[1].size() != StockCache::kAutotuneKeyBytes || !sets_.empty())
    return false;
  gets_.push_back(command[1]);
  return true;
}

void RedisSession::AnswerGets() {
  if (gets_.empty()) return;
  CheckToken();
  Get(gets_);
  gets_.clear();
}

void RedisSession::CheckToken() {
  if (!caller_.ok()) return;
  if (absl::Status status = caller_->Check(v1::ROLE_READ); !status.ok())
    caller_ = std::move(status);
}

// HELLO [PROTOCOL [AUTH USER TOKEN] [SETNAME NAME]]
void RedisSession::Hello(Words arguments) {
  if (!arguments.empty() && arguments.front() != "2" &&
      arguments.front() != "3") {
    return reply_.Error("NOPROTO unsupported protocol version");
  }
  for (Words rest = arguments.subspan(arguments.empty() ? 0 : 1);
       !rest.empty();) {
    if (rest.size() >= 3 && absl::EqualsIgnoreCase(rest[0], "AUTH")) {
      if (!SignIn(rest[1], rest[2])) return;
      rest.remove_prefix(3);
    } else if (rest.size() >= 2 && absl::EqualsIgnoreCase(rest[0], "SETNAME")) {
      SetJob(rest[1]);
      rest.remove_prefix(2);
    } else {
      return Fail(BadInput("syntax error in HELLO"));
    }
  }
  if (!arguments.empty()) reply_.set_protocol(arguments.front() == "3" ? 3 : 2);
  reply_.Map(6);
  for (const char* text : {"server", "tunebank", "version", kRedisVersion,
                           "mode", "standalone", "role", "master", "proto"}) {
    reply_.Bulk(text);
  }
  reply_.Integer(reply_.protocol());
  reply_.Bulk("modules");
  reply_.Array(0);
}

void RedisSession::Info(Words /*arguments*/) {
  const absl::StatusOr<v1::Stats> stats = bank_.usage.GetStats(*caller_);
  if (!stats.ok()) return Fail(stats.status());
  reply_.Bulk(absl::StrCat(
      "# Server\r\nserver_name:tunebank\r\nredis_version:", kRedisVersion,
      "\r\nredis_mode:standalone\r\n\r\n# Stats\r\nkeyspace_hits:",
      stats->hits(), "\r\nkeyspace_misses:", stats->misses(),
      "\r\nrefusals:", stats->redis_refusals(),
      "\r\nentries:", stats->entries(), "\r\nblobs:", stats->blobs(), "\r\n"));
}

void RedisSession::MultiGet(Words keys) {
  reply_.Array(keys.size());
  Get(keys);
}

void RedisSession::Ping(Words arguments) {
  arguments.empty() ? reply_.Simple("PONG") : Echo(arguments);
}

void RedisSession::Quit(Words /*arguments*/) {
  reply_.Simple("OK");
  closing_ = true;
}

// Redis's databases share nothing, so each but the first is its own namespace.
void RedisSession::Select(Words arguments) {
  uint32_t database = 0;
  if (!absl::SimpleAtoi(arguments.front(), &database)) {
    return Fail(BadInput("DB index is out of range"));
  }
  const absl::Status status = caller_->Enter(
      database == 0 ? signed_in_namespace_
                    : absl::StrCat(signed_in_namespace_, "/", database));
  if (!status.ok()) return Fail(status);
  reply_.Simple("OK");
}

void RedisSession::Set(Words arguments) {
  AnswerSet(caller_.ok() ? bank_.stock.Set(*caller_, arguments[0], arguments[1])
                         : caller_.status());
}

bool RedisSession::DeferSet(Words command) {
  // A larger one would keep the others waiting while it is compressed.
  constexpr size_t kSmallValueBytes = 64 * limits::kKiB;
  if (command.size() != 3 || !absl::EqualsIgnoreCase(command[0], "SET") ||
      command[2].size() > kSmallValueBytes || !caller_.ok())
    return false;
  sets_.push_back({&*caller_, command[1], command[2]});
  return true;
}

void RedisSession::AnswerSets() {
  for (const StockCache::Write& write : sets_) AnswerSet(write.result);
  sets_.clear();
}

void RedisSession::AnswerSet(const absl::Status& status) {
  if (status.ok()) return reply_.Simple("OK");
  NoteRefusal("a SET", status);
  reply_.Nil();
}

bool RedisSession::SignIn(absl::string_view user, absl::string_view token) {
  absl::StatusOr<Caller> caller = bank_.gatekeeper.AdmitToRedis(token, user);
  if (!caller.ok()) {
    NoteRefusal("an AUTH", caller.status());
    // In these words, redis-py takes it for a lost connection, and the job goes
    // on.
    reply_.Error(
        "WRONGPASS invalid username-password pair or user is disabled.");
    return false;
  }
  signed_in_namespace_ = caller->name_space;
  caller_ = std::move(caller);
  return true;
}

void RedisSession::SetJob(absl::string_view name) {
  if (caller_.ok())
    caller_->job = std::string(name.substr(0, limits::kNameBytes));
}

void RedisSession::Fail(const absl::Status& error) {
  LogIfServerFault(error);
  reply_.Error(absl::StrCat(absl::IsUnauthenticated(error)    ? "NOAUTH "
                            : absl::IsPermissionDenied(error) ? "NOPERM "
                                                              : "ERR ",
                            error.message()));
}

}  // namespace tunebank
