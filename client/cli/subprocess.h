// Running a command as if we were not there, while seeing its output.

#ifndef TUNEBANK_CLIENT_CLI_SUBPROCESS_H_
#define TUNEBANK_CLIENT_CLI_SUBPROCESS_H_

#include <csignal>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/debug_switches.h"

namespace tunebank {

// Make the one instance before any thread starts: it blocks the signals that it
// passes on.
class Subprocess {
 public:
  Subprocess();

  // Runs `command` to its end, and returns its wait status. Its output goes to
  // ours at once, and to `lines` at each line's end or return. NotFound or
  // PermissionDenied if it cannot start.
  absl::StatusOr<int> Run(std::vector<std::string> command,
                          const Variables& variables,
                          absl::FunctionRef<void(absl::string_view)> lines);

  // Ends this process as that status says, with no clean-up that could wait.
  [[noreturn]] static void ExitLike(int wait_status);

 private:
  sigset_t watched_;
  sigset_t original_mask_;
  bool pipe_signal_was_ignored_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_SUBPROCESS_H_
