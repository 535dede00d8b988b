#include "server/server.h"

#include <utility>

#include "absl/memory/memory.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/grpc/grpc_door.h"
#include "server/log.h"
#include "server/net/listen.h"
#include "server/redis/redis_door.h"
#include "server/web/web_door.h"
#include "storage/engine/rocksdb_engine.h"
#include "storage/upload.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Where a client on this machine finds a door.
std::string LocalAddress(const Door& door) {
  Address address = door.address();
  if (address.IsWildcard()) address.host = "127.0.0.1";
  return address.ToString();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  RETURN_IF_ERROR(At("--grpc", CheckCanListen(options.grpc)));
  RETURN_IF_ERROR(At("--redis", CheckCanListen(options.redis)));
  RETURN_IF_ERROR(At("--http", CheckCanListen(options.http)));
  ASSIGN_OR_RETURN(auto folder, DataFolder::Open(options.data));
  auto server = absl::WrapUnique(new Server(options.data, std::move(folder)));

  ASSIGN_OR_RETURN(auto engine, OpenRocksDbEngine(server->folder_->database(),
                                                  {.warn = LogWarning}));
  server->bank_ =
      std::make_unique<Bank>(std::move(engine), server->folder_->token(),
                             options.cache_mib * limits::kMiB);
  ASSIGN_OR_RETURN(server->web_, OpenWebDoor(*server->bank_, options.http));
  ASSIGN_OR_RETURN(server->redis_,
                   OpenRedisDoor(*server->bank_, options.redis));
  ASSIGN_OR_RETURN(server->grpc_, OpenGrpcDoor(*server->bank_, options.grpc,
                                               {server->redis_->address(),
                                                server->web_->address()}));
  server->connection_ = {.grpc = LocalAddress(*server->grpc_),
                         .redis = LocalAddress(*server->redis_),
                         .http = LocalAddress(*server->web_),
                         .token = server->folder_->token()};
  RETURN_IF_ERROR(server->connection_.Announce(options.data));
  return server;
}

Server::Server(std::filesystem::path path, std::unique_ptr<DataFolder> folder)
    : path_(std::move(path)), folder_(std::move(folder)) {
  LocalServer::Withdraw(path_);  // A crash leaves one behind.
}

Server::~Server() { LocalServer::Withdraw(path_); }

void Server::Tidy() {
  LogIfServerFault(DeleteExpiredUploads(*bank_->engine, absl::Now()));
}

}  // namespace tunebank
