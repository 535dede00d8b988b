#include "server/server.h"

#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/core/trace_links.h"
#include "server/grpc/grpc_door.h"
#include "server/log.h"
#include "server/migration.h"
#include "server/net/listen.h"
#include "server/redis/redis_door.h"
#include "server/store.h"
#include "server/web/web_door.h"
#include "storage/transfer.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr absl::Duration kWatchInterval = absl::Milliseconds(500);
constexpr absl::Duration kEvictionInterval = absl::Seconds(1);
constexpr absl::Duration kPruningInterval = absl::Minutes(10);
constexpr size_t kShortestToken = 24;

absl::StatusOr<TlsKeys> ReadTlsKeys(const ServerOptions& options) {
  TlsKeys keys;
  if (options.tls_certificate.empty()) return keys;
  ASSIGN_OR_RETURN(keys.certificate,
                   ReadFile(options.tls_certificate, limits::kMiB));
  ASSIGN_OR_RETURN(keys.key, ReadFile(options.tls_key, limits::kMiB));
  if (!options.tls_client_authority.empty()) {
    ASSIGN_OR_RETURN(keys.client_authority,
                     ReadFile(options.tls_client_authority, limits::kMiB));
    if (keys.client_authority.empty())
      return BadInput(options.tls_client_authority, " is empty");
  }
  RETURN_IF_ERROR(CheckTlsKeys(keys));
  return keys;
}

absl::Status CheckAddresses(const ServerOptions& options, const TlsKeys& tls) {
  for (const auto& [flag, address] : {std::pair("--grpc", options.grpc),
                                      {"--redis", options.redis},
                                      {"--http", options.http}}) {
    if (!address.IsLoopback() && !tls.enabled() && !options.allow_plaintext)
      return BadInput(
          flag,
          " is beyond loopback, where tokens would travel in the clear; pass "
          "--tls-cert and --tls-key, or --allow-plaintext");
    RETURN_IF_ERROR(At(flag, CheckCanListen(address)));
  }
  return absl::OkStatus();
}

// Empty if there is no such option.
absl::StatusOr<std::string> ReadTokenFile(const std::string& path) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string token, ReadFile(path, limits::kKiB));
  absl::StripAsciiWhitespace(&token);
  if (token.size() < kShortestToken ||
      !std::all_of(token.begin(), token.end(), absl::ascii_isgraph))
    return BadInput(path, " must hold one word of at least ", kShortestToken,
                    " random characters");
  return token;
}

// What clients are told.
Address PublicAddress(const ServerOptions& options, const Door& door) {
  return {
      options.public_host.empty() ? door.address().host : options.public_host,
      door.address().port};
}

// Where a client on this machine finds a door.
std::string LocalAddress(const ServerOptions& options, const Door& door) {
  Address address = options.tls_certificate.empty()
                        ? door.address()
                        : PublicAddress(options, door);
  if (address.IsWildcard()) address.host = "127.0.0.1";
  return address.ToString();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  ASSIGN_OR_RETURN(const TlsKeys tls, ReadTlsKeys(options));
  RETURN_IF_ERROR(CheckAddresses(options, tls));
  AccessOptions access = options.access;
  ASSIGN_OR_RETURN(access.token, ReadTokenFile(options.token_file));

  ASSIGN_OR_RETURN(Store store, Store::Open(options));
  RETURN_IF_ERROR(CheckNoImportPending(*store.engine));
  RETURN_IF_ERROR(Migrate(*store.engine));
  if (access.token.empty()) access.token = store.folder->token();
  auto server =
      absl::WrapUnique(new Server(options.data, std::move(store.folder)));
  server->bank_ =
      std::make_unique<Bank>(std::move(store.engine), access, options.budgets,
                             options.cache_mib * limits::kMiB);
  RETURN_IF_ERROR(server->bank_->tokens.Reload());
  server->metrics_.emplace(*server->bank_);
  server->WatchStore();
  server->watcher_.emplace(kWatchInterval,
                           std::bind_front(&Server::WatchStore, server.get()));
  server->janitor_.emplace(kEvictionInterval,
                           std::bind_front(&Server::KeepBudgets, server.get()));
  if (Bank& bank = *server->bank_; bank.engine->is_shared()) {
    server->forgetter_.emplace(kWatchInterval, [&bank] { bank.Forget(); });
    server->renewer_.emplace(Claims::kLifetime / 4,
                             [&bank] { bank.live_traces.Renew(); });
    if (!bank.engine->Health().waits_for_standby)
      LogWarning(
          "PostgreSQL names no synchronous standby, so a failover may lose "
          "writes");
  }
  RETURN_IF_ERROR(server->OpenDoors(options, tls));
  server->connection_.token = access.token;
  RETURN_IF_ERROR(server->connection_.Announce(options.data));
  return server;
}

Server::Server(std::filesystem::path path, std::unique_ptr<DataFolder> folder)
    : path_(std::move(path)), folder_(std::move(folder)) {
  LocalServer::Withdraw(path_);  // A crash leaves one behind.
}

Server::~Server() {
  LocalServer::Withdraw(path_);
  watcher_.reset();
  if (bank_ != nullptr) bank_->ready = false;
}

absl::Status Server::OpenDoors(const ServerOptions& options,
                               const TlsKeys& tls) {
  ASSIGN_OR_RETURN(web_, OpenWebDoor(*bank_, *metrics_, {options.http, tls}));
  ASSIGN_OR_RETURN(redis_,
                   OpenRedisDoor(*bank_, *metrics_, {options.redis, tls}));
  ASSIGN_OR_RETURN(grpc_, OpenGrpcDoor(*bank_, *metrics_, {options.grpc, tls},
                                       {PublicAddress(options, *redis_),
                                        PublicAddress(options, *web_)}));
  connection_ = {.grpc = LocalAddress(options, *grpc_),
                 .redis = LocalAddress(options, *redis_),
                 .http = LocalAddress(options, *web_),
                 .tls = tls.enabled()};
  return absl::OkStatus();
}

void Server::WatchStore() {
  if (bank_->engine->Recover()) {
    bank_->Forget();
    LogIfServerFault(bank_->tokens.Reload());
    LogInfo("the storage takes writes again");
  }
  const EngineHealth health = bank_->engine->Health();
  if (bank_->engine->is_shared() && health.reads.ok())
    LogIfServerFault(bank_->tokens.Reload());
  bank_->ready = health.reads.ok();
  const bool is_full = bank_->retention.budgets().IsFull(health);
  if (is_full == bank_->gatekeeper.store_is_full()) return;
  bank_->gatekeeper.set_store_is_full(is_full);
  LogInfo(is_full ? "the store is full" : "the store has room again",
          {{"used_bytes", absl::StrCat(health.used_bytes)}});
}

void Server::KeepBudgets() {
  LogIfServerFault(bank_->retention.Evict(bank_->gatekeeper.store_is_full()));
  LogIfServerFault(bank_->claims->Sweep(absl::Now()));
  LogIfServerFault(NameStockResults(*bank_->engine, bank_->aliases, ""));
  if (absl::Now() < next_pruning_) return;
  LogIfServerFault(bank_->retention.Prune(absl::Now()));
  next_pruning_ = absl::Now() + kPruningInterval;
}

}  // namespace tunebank
