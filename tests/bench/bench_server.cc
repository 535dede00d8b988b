#include "tests/bench/bench_server.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/local_server.h"
#include "util/address.h"
#include "util/files.h"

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
       attempt < 10'000 && !(local = LocalServer::Read(folder_)).ok();
       ++attempt) {
    absl::SleepFor(absl::Milliseconds(1));
  }
  Require(local.ok(), "tunebankd did not start");
  endpoint_ = {.url = "grpc://" + local->grpc, .token = local->token};
  redis_port_ = Address::Parse(local->redis).value().port;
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

std::vector<std::string> ValkeyCommand(const std::string& program, int port,
                                       const std::filesystem::path& folder) {
  return {program,
          "--bind",
          "127.0.0.1",
          "--port",
          absl::StrCat(port),
          "--dir",
          folder,
          "--appendonly",
          "yes",
          "--appendfsync",
          "always",
          "--save",
          "",
          "--auto-aof-rewrite-percentage",
          "0"};
}

std::vector<std::string> KvrocksCommand(const std::string& program, int port,
                                        const std::filesystem::path& folder) {
  create_directories(folder);
  return {program, "--bind", "127.0.0.1", "--port", absl::StrCat(port),
          "--dir", folder,   "--workers", "2"};
}

double FolderBytes(const std::filesystem::path& folder) {
  uint64_t bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder))
    bytes += FileSize(file);
  return static_cast<double>(bytes);
}

std::filesystem::path ProgramPath(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace tunebank
