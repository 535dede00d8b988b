#ifndef TUNEBANK_TESTS_BENCH_BENCH_SERVER_H_
#define TUNEBANK_TESTS_BENCH_BENCH_SERVER_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/endpoint.h"
#include "tests/bench/child_process.h"

namespace tunebank {

// A tunebankd with its default settings, and the CLI pointed at it.
class BenchServer {
 public:
  // Returns when it is ready. Its data goes in `folder`.
  explicit BenchServer(std::filesystem::path folder);

  const Endpoint& endpoint() const { return endpoint_; }

  int redis_port() const { return redis_port_; }
  const ChildProcess& process() const { return *process_; }

  // Runs the CLI, which must succeed, and returns the file that has its output.
  std::filesystem::path Run(std::vector<std::string> arguments) const;

 private:
  const std::filesystem::path folder_;
  std::optional<ChildProcess> process_;
  Endpoint endpoint_;
  int redis_port_ = 0;
};

// The peers with their best settings. Valkey syncs each write, as Tunebank
// does.
std::vector<std::string> ValkeyCommand(const std::string& program, int port,
                                       const std::filesystem::path& folder);
std::vector<std::string> KvrocksCommand(const std::string& program, int port,
                                        const std::filesystem::path& folder);

double FolderBytes(const std::filesystem::path& folder);

// The program of this name beside the benchmark's own.
std::filesystem::path ProgramPath(const std::string& name);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_BENCH_SERVER_H_
