// tunebankd: serves until it is told to stop, or works on a store.

#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "absl/synchronization/mutex.h"
#include "server/log.h"
#include "server/server.h"
#include "server/store.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Each client and each of RocksDB's files takes a descriptor.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

absl::Status Serve(const ServerOptions& options) {
  // Blocked before any thread starts, so that only the wait below sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(options));
  const LocalServer& doors = server->connection();
  LogInfo("ready", {{"data", options.data.string()},
                    {"grpc", doors.grpc},
                    {"redis", doors.redis},
                    {"http", doors.http}});
  int signal = 0;
  sigwait(&stop_signals, &signal);
  LogInfo("draining");
  server.reset();
  LogInfo("stopped");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  const auto parsed = ParseServerCommand(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& command = std::get<ServerCommand>(parsed);
  SetLogFormat(command.options.log_format);
  std::signal(SIGPIPE, SIG_IGN);
  // So that a file size limit fails a write, not the server.
  std::signal(SIGXFSZ, SIG_IGN);
  RaiseDescriptorLimit();
  // Debian's Abseil has this costly debugging aid switched on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  const absl::Status status = command.kind == ServerCommand::Kind::kServe
                                  ? Serve(command.options)
                                  : RunStoreCommand(command);
  if (status.ok()) return 0;
  std::cerr << "tunebankd: " << status.message() << "\n";
  return 1;
}

}  // namespace

}  // namespace tunebank

int main(int argc, char** argv) { return tunebank::Main(argc, argv); }
