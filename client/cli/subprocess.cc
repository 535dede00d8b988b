#include "client/cli/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "client/cli/terminal.h"
#include "proto/limits.h"
#include "util/files.h"

namespace tunebank {
namespace {

// An unfinished line waits for its end unless it gets this long.
constexpr size_t kHeldLineBytes = limits::kMiB;
// After the command's end, how long the processes that it left, like a `tee`,
// may be silent, and may write.
constexpr absl::Duration kStragglerSilence = absl::Milliseconds(300);
constexpr absl::Duration kStragglerTime = absl::Seconds(2);
// A signal reaches the members of a group within this time of each other.
constexpr absl::Duration kSignalSpread = absl::Milliseconds(10);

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
  // Passes on what can be read at once.
  void Pump(absl::FunctionRef<void(absl::string_view)> lines) {
    std::array<char, 65536> buffer;
    const ssize_t size = read(from, buffer.data(), buffer.size());
    const absl::string_view bytes(buffer.data(), std::max<ssize_t>(size, 0));
    if (error == 0 && !WriteFully(to, bytes)) error = errno;
    // If our reader has gone, the command should find that its own has.
    if (size <= 0 || error == EPIPE) close(std::exchange(from, -1));
    const size_t whole = held.size() > kHeldLineBytes
                             ? bytes.size()
                             : bytes.find_last_of("\r\n") + 1;
    if (whole != 0)
      lines(absl::StrCat(std::exchange(held, ""), bytes.substr(0, whole)));
    absl::StrAppend(&held, bytes.substr(whole));
  }

  int from = -1;
  int to = -1;
  int error = 0;  // Of writing.
  std::string held;
};

// Pumps the relays that become ready within `timeout`. Returns whether one did,
// and `also` did not.
bool PumpReady(std::array<Relay, 2>& relays, int also, absl::Duration timeout,
               absl::FunctionRef<void(absl::string_view)> lines) {
  std::array<pollfd, 3> ready = {{{relays[0].from, POLLIN, 0},
                                  {relays[1].from, POLLIN, 0},
                                  {also, POLLIN, 0}}};
  if (relays[0].from < 0 && relays[1].from < 0 && also < 0) return false;
  const int count =
      poll(ready.data(), ready.size(),
           timeout == absl::InfiniteDuration()
               ? -1
               : static_cast<int>(absl::ToInt64Milliseconds(timeout)));
  for (size_t i = 0; i < relays.size(); ++i) {
    if (ready[i].revents != 0) relays[i].Pump(lines);
  }
  return count != 0 && ready[2].revents == 0;
}

// An idle process in our group, which blocks the signals that we pass on. One
// that is pending there was sent to the whole group, so the command has it too.
class GroupWitness {
 public:
  explicit GroupWitness(const sigset_t& blocked) {
    std::array<int, 2> input{};
    if (pipe2(input.data(), O_CLOEXEC) != 0) return;
    sigset_t none;
    sigemptyset(&none);
    process_ = Spawn({"cat"}, CurrentVariables(),
                     {{STDIN_FILENO, input[0]},
                      {STDOUT_FILENO, input[0]},
                      {STDERR_FILENO, input[0]}},
                     blocked, none)
                   .value_or(0);
    close(input[0]);
    input_ = input[1];
  }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;

  ~GroupWitness() {
    close(input_);
    if (process_ != 0) waitpid(process_, nullptr, 0);
  }

  bool HasSeen(int signal) const {
    absl::SleepFor(kSignalSpread);
    const std::string status =
        ReadFile(absl::StrCat("/proc/", process_, "/status"), limits::kMiB)
            .value_or("");
    const size_t field = status.find("ShdPnd:");
    return field != std::string::npos &&
           (std::strtoull(&status[field + 7], nullptr, 16) >> (signal - 1) &
            1) != 0;
  }

 private:
  pid_t process_ = 0;
  int input_ = -1;
};

// Passes signals on until the child ends, and returns its wait status. Sets
// `signalled` if one came.
int AwaitChild(pid_t child, const sigset_t& watched, bool& signalled) {
  for (std::optional<GroupWitness> witness(watched);;) {
    const int signal = sigwaitinfo(&watched, nullptr);
    if (signal > 0 && signal != SIGCHLD) {
      signalled = true;
      if (!witness->HasSeen(signal)) kill(child, signal);
      witness.emplace(watched);
    }
    if (int status = 0; waitpid(child, &status, WNOHANG) == child)
      return status;
  }
}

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
  const int ended = eventfd(0, EFD_CLOEXEC);
  if (ended < 0 || pipe2(out.data(), O_CLOEXEC) != 0 ||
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
  absl::Notification relayed;
  // On a thread of its own, because writing our output may block.
  std::thread watcher([&] {
    bool signalled = false;
    status = AwaitChild(*child, watched_, signalled);
    eventfd_write(ended, 1);
    while (!relayed.WaitForNotificationWithTimeout(kStragglerTime +
                                                   absl::Seconds(1))) {
      const timespec now = {};
      const int signal = sigtimedwait(&watched_, nullptr, &now);
      if (signalled || (signal > 0 && signal != SIGCHLD)) ExitLike(status);
    }
  });
  while (PumpReady(relays, ended, absl::InfiniteDuration(), lines)) {
  }
  // The command's own output is in the pipes by now, and a slow reader of ours
  // must not cut it short.
  for (int reads = 0;
       reads < 16 && PumpReady(relays, -1, absl::ZeroDuration(), lines);)
    ++reads;
  for (const absl::Time end = absl::Now() + kStragglerTime;
       absl::Now() < end && PumpReady(relays, -1, kStragglerSilence, lines);) {
  }
  relayed.Notify();
  watcher.join();
  for (const Relay& relay : relays) {
    // So that a daemon which the command started is not killed by its pipe.
    if (relay.from >= 0) {
      Spawn({"cat"}, variables,
            {{STDIN_FILENO, relay.from}, {STDOUT_FILENO, relay.to}},
            original_mask_, defaults)
          .IgnoreError();
    }
    if (relay.error == 0 || relay.error == EPIPE) continue;
    PrintNote(FileError("the command's output", relay.error).message());
    if (status == 0) status = W_EXITCODE(1, 0);
  }
  if (!relays[0].held.empty() && !relays[1].held.empty())
    relays[0].held += '\n';
  lines(relays[0].held + relays[1].held);
  return status;
}

void Subprocess::ExitLike(int wait_status) {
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
