#include "client/cli/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "util/files.h"

namespace tunebank {
namespace {

// An unfinished line waits for its end unless it gets this long.
constexpr size_t kHeldLineBytes = limits::kMiB;

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// `descriptors` maps the child's to ours.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> command,
                            const Variables& variables,
                            const std::map<int, int>& descriptors,
                            const sigset_t& mask, const sigset_t& defaults) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables)
    settings.push_back(absl::StrCat(name, "=", value));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : descriptors)
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  int error = posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
                           Pointers(command).data(), Pointers(settings).data());
  if (error == ENOEXEC) {  // A script with no "#!", which a shell would run.
    command.insert(command.begin(), {"/bin/sh", "-c", "\"$0\" \"$@\""});
    error = posix_spawn(&child, "/bin/sh", &actions, &attributes,
                        Pointers(command).data(), Pointers(settings).data());
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return absl::Status(error == ENOENT ? absl::StatusCode::kNotFound
                                      : absl::StatusCode::kPermissionDenied,
                      FileError(command[0], error).message());
}

bool WriteFully(int descriptor, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(descriptor, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (pollfd room = {descriptor, POLLOUT, 0}; errno == EAGAIN) {
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

// One of the command's outputs.
struct Relay {
  // Passes on what can be read at once. Returns how much that was.
  size_t Pump(absl::FunctionRef<void(absl::string_view)> lines) {
    std::array<char, 65536> buffer;
    const ssize_t size = read(from, buffer.data(), buffer.size());
    const absl::string_view bytes(buffer.data(), std::max<ssize_t>(size, 0));
    // If our reader has gone, the command should find that its own has.
    if (size <= 0 || !WriteFully(to, bytes)) close(std::exchange(from, -1));
    const size_t whole =
        held.size() > kHeldLineBytes ? bytes.size() : bytes.rfind('\n') + 1;
    if (whole != 0)
      lines(absl::StrCat(std::exchange(held, ""), bytes.substr(0, whole)));
    absl::StrAppend(&held, bytes.substr(whole));
    return bytes.size();
  }

  // Passes on what the command wrote before it ended. Returns whether a process
  // that it left behind may write more.
  bool Drain(absl::FunctionRef<void(absl::string_view)> lines) {
    int waiting = 0;
    if (from >= 0) ioctl(from, FIONREAD, &waiting);
    while (waiting > 0 && from >= 0) waiting -= static_cast<int>(Pump(lines));
    pollfd state = {from, POLLIN, 0};
    return from >= 0 && (poll(&state, 1, 0) == 0 || state.revents != POLLHUP);
  }

  int from = -1;
  int to = -1;
  std::string held;
};

}  // namespace

Subprocess::Subprocess()
    : pipe_signal_was_ignored_(std::signal(SIGPIPE, SIG_IGN) == SIG_IGN) {
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&watched_);
  for (const int signal :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&watched_, signal);
  pthread_sigmask(SIG_BLOCK, &watched_, &original_mask_);
}

absl::StatusOr<int> Subprocess::Run(
    std::vector<std::string> command, const Variables& variables,
    absl::FunctionRef<void(absl::string_view)> lines) {
  std::array<int, 2> out{};
  std::array<int, 2> err{};
  const int signals = signalfd(-1, &watched_, SFD_CLOEXEC);
  if (signals < 0 || pipe2(out.data(), O_CLOEXEC) != 0 ||
      pipe2(err.data(), O_CLOEXEC) != 0)
    return FileError("a pipe");
  sigset_t defaults;
  sigemptyset(&defaults);
  if (!pipe_signal_was_ignored_) sigaddset(&defaults, SIGPIPE);
  // Outputs that go to one place share a pipe, which keeps their order.
  const int errors =
      AreSameFile(STDOUT_FILENO, STDERR_FILENO) ? out[1] : err[1];
  const absl::StatusOr<pid_t> child =
      Spawn(std::move(command), variables,
            {{STDOUT_FILENO, out[1]}, {STDERR_FILENO, errors}}, original_mask_,
            defaults);
  close(out[1]);
  close(err[1]);
  if (!child.ok()) return child.status();

  std::array<Relay, 2> relays = {
      {{out[0], STDOUT_FILENO}, {err[0], STDERR_FILENO}}};
  int status = 0;
  for (bool ended = false; !ended;) {
    std::array<pollfd, 3> ready = {{{relays[0].from, POLLIN, 0},
                                    {relays[1].from, POLLIN, 0},
                                    {signals, POLLIN, 0}}};
    poll(ready.data(), ready.size(), -1);
    for (size_t i = 0; i < relays.size(); ++i) {
      if (ready[i].revents != 0) relays[i].Pump(lines);
    }
    signalfd_siginfo signal{};
    if (ready[2].revents == 0 || read(signals, &signal, sizeof(signal)) <= 0)
      continue;
    if (signal.ssi_signo == SIGCHLD) {
      ended = waitpid(*child, &status, WNOHANG) == *child;
    } else if (signal.ssi_code != SI_KERNEL || signal.ssi_signo == SIGHUP) {
      // What a terminal's keys send has reached the command already.
      kill(*child, static_cast<int>(signal.ssi_signo));
    }
  }
  for (Relay& relay : relays) {
    // So that a daemon which the command started is not killed by its pipe.
    if (relay.Drain(lines)) {
      Spawn({"cat"}, variables,
            {{STDIN_FILENO, relay.from}, {STDOUT_FILENO, relay.to}},
            original_mask_, defaults)
          .IgnoreError();
    }
  }
  if (!relays[0].held.empty() && !relays[1].held.empty())
    relays[0].held += '\n';
  lines(relays[0].held + relays[1].held);
  return status;
}

void Subprocess::ExitLike(int wait_status) {
  std::fflush(nullptr);
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal);
    _exit(128 + signal);
  }
  _exit(WEXITSTATUS(wait_status));
}

}  // namespace tunebank
