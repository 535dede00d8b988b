#include "tests/bench/bench_server.h"

#include <cstdlib>
#include <utility>

#include "absl/time/clock.h"
#include "proto/local_server.h"

namespace tunebank {

BenchServer::BenchServer(std::filesystem::path folder)
    : folder_(std::move(folder)) {
  LocalServer::Withdraw(folder_);  // That of a server which was killed.
  process_.emplace(
      std::vector<std::string>{ProgramPath("tunebankd"), "--data", folder_,
                               "--grpc", "127.0.0.1:0", "--redis",
                               "127.0.0.1:0", "--http", "127.0.0.1:0"},
      folder_.string() + ".log");
  absl::StatusOr<LocalServer> local;
  for (int attempt = 0;
       attempt < 1000 && !(local = LocalServer::Read(folder_)).ok();
       ++attempt) {
    absl::SleepFor(absl::Milliseconds(10));
  }
  Require(local.ok(), "tunebankd did not start");
  endpoint_ = {.url = "grpc://" + local->grpc, .token = local->token};
}

std::filesystem::path BenchServer::Run(
    std::vector<std::string> arguments) const {
  setenv("TUNEBANK_URL", endpoint_.url.c_str(), 1);
  setenv("TUNEBANK_TOKEN", endpoint_.token.c_str(), 1);
  unsetenv("TUNEBANK_NAMESPACE");
  arguments.insert(arguments.begin(), ProgramPath("tunebank"));
  std::filesystem::path output = folder_.string() + ".out";
  Require(ChildProcess(arguments, output).Wait(),
          "tunebank failed; see " + output.string());
  return output;
}

std::filesystem::path ProgramPath(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace tunebank
