#ifndef TUNEBANK_TESTS_BENCH_CHILD_PROCESS_H_
#define TUNEBANK_TESTS_BENCH_CHILD_PROCESS_H_

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tunebank {

// Prints `message` and exits, unless `condition` holds. A benchmark has no
// other way to fail.
void Require(bool condition, const std::string& message);

// A program that is stopped when this object, or this process, ends.
class ChildProcess {
 public:
  // Its output goes to the file `log`.
  ChildProcess(const std::vector<std::string>& command,
               const std::filesystem::path& log);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  double CpuSeconds() const;
  double ResidentBytes() const;

  // Waits for it to end. Returns whether it succeeded.
  bool Wait();

 private:
  pid_t pid_;
};

// A loopback port that was free a moment ago.
int FreePort();

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_CHILD_PROCESS_H_
