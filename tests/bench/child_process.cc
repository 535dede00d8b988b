#include "tests/bench/child_process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace tunebank {

void Require(bool condition, const std::string& message) {
  if (condition) return;
  std::fprintf(stderr, "bench: %s\n", message.c_str());
  std::_Exit(1);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command,
                           const std::filesystem::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command)
    arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const int output =
      open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  // Unlike fork, this is quick however much memory the benchmark holds.
  const pid_t child = vfork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(output);
  Require(child > 0, "cannot start " + command[0]);
  pid_ = child;
}

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  Wait();
}

double ChildProcess::CpuSeconds() const {
  clockid_t clock = 0;
  timespec time{};
  Require(clock_getcpuclockid(pid_, &clock) == 0 &&
              clock_gettime(clock, &time) == 0,
          "a process has no clock");
  return static_cast<double>(time.tv_sec) +
         1e-9 * static_cast<double>(time.tv_nsec);
}

double ChildProcess::ResidentBytes() const {
  double pages = 0;
  std::ifstream("/proc/" + std::to_string(pid_) + "/statm") >> pages >> pages;
  return pages * getpagesize();
}

bool ChildProcess::Wait() {
  int status = 0;
  return waitpid(std::exchange(pid_, 0), &status, 0) > 0 && status == 0;
}

int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address = {.sin_family = AF_INET,
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  Require(bind(probe, generic, size) == 0 &&
              getsockname(probe, generic, &size) == 0,
          "no port is free");
  close(probe);
  return ntohs(address.sin_port);
}

}  // namespace tunebank
