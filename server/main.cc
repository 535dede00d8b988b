// tunebankd: reads its flags, and serves until it is told to stop.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "server/log.h"
#include "server/server.h"

namespace tunebank {
namespace {

constexpr int kCannotStart = 1;
constexpr int kBadUsage = 2;

void AddAddressFlag(CLI::App& app, const std::string& flag,
                    const std::string& purpose, Address& address) {
  app.add_option_function<std::string>(
         flag,
         [flag, &address](const std::string& text) {
           const absl::StatusOr<Address> parsed = Address::Parse(text);
           if (!parsed.ok()) {
             throw CLI::ValidationError(flag,
                                        std::string(parsed.status().message()));
           }
           address = *parsed;
         },
         purpose + "; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->default_str(address.ToString());
}

// Each client and each of RocksDB's files takes a descriptor.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int Serve(const ServerOptions& options) {
  // Blocked before any thread starts, so that only the wait below sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(
      SIGXFSZ,
      SIG_IGN);  // So that a file size limit fails a write, not the server.
  RaiseDescriptorLimit();
  // Debian's Abseil has this costly debugging aid switched on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  absl::StatusOr<std::unique_ptr<Server>> started = Server::Start(options);
  if (!started.ok()) {
    std::cerr << "tunebankd: " << started.status().message() << "\n";
    return kCannotStart;
  }
  Server& server = **started;
  LogInfo(absl::StrCat("ready: data ", options.data.string(), ", gRPC ",
                       server.connection().grpc, ", Redis ",
                       server.connection().redis, ", web ",
                       server.connection().http));
  if (!options.grpc.IsLoopback() || !options.redis.IsLoopback() ||
      !options.http.IsLoopback()) {
    LogWarning(
        "listening beyond loopback without TLS: the token is sent in the "
        "clear");
  }
  const timespec tidy_interval = {.tv_sec = 600};
  do {
    server.Tidy();
  } while (sigtimedwait(&stop_signals, nullptr, &tidy_interval) < 0);
  LogInfo("draining");
  started->reset();
  LogInfo("stopped");
  return 0;
}

int Main(int argc, char** argv) {
  ServerOptions options;
  std::string data = options.data;
  CLI::App app("Stores GPU-kernel autotune results and their traces.",
               "tunebankd");
  app.add_option("--data", data, "Where everything is kept")
      ->type_name("DIR")
      ->capture_default_str();
  AddAddressFlag(app, "--grpc", "Where compilers and the CLI connect",
                 options.grpc);
  AddAddressFlag(app, "--redis", "Where stock PyTorch connects", options.redis);
  AddAddressFlag(app, "--http", "Where the web pages are", options.http);
  app.add_option("--cache-mib", options.cache_mib,
                 "Memory for hot entries and bundles")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->capture_default_str();
  app.set_version_flag("--version", "tunebankd " TUNEBANK_VERSION);
  app.footer(
      "When it is ready it writes DIR/connection.json, with its addresses and "
      "token.\n\nExamples:\n  tunebankd\n"
      "  tunebankd --data /var/lib/tunebank --grpc 0.0.0.0:7410");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  options.data = data;
  return Serve(options);
}

}  // namespace
}  // namespace tunebank

int main(int argc, char** argv) { return tunebank::Main(argc, argv); }
