// tunebank: runs one command, and turns its result into an exit status.

#include <cstdio>

#include "absl/synchronization/mutex.h"
#include "client/cli/command_line.h"
#include "client/cli/json_output.h"
#include "client/cli/terminal.h"
#include "util/files.h"

namespace tunebank {
namespace {

int ExitStatusOf(const absl::Status& error) {
  if (absl::IsNotFound(error)) return static_cast<int>(Finding::kMiss);
  if (absl::IsInvalidArgument(error) || absl::IsFailedPrecondition(error)) {
    return kExitBadInput;
  }
  return kExitServerFailed;
}

int Run(const Invocation& invocation) {
  // Debian's Abseil has this costly debugging aid switched on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  CommandResult result = invocation.run(invocation.flags);
  if (result.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    result = FileError("standard output");
  }
  if (result.ok()) return static_cast<int>(*result);
  const std::string message(result.status().message());
  if (invocation.flags.json) PrintJson({{"error", message}});
  PrintNote(message);
  return ExitStatusOf(result.status());
}

}  // namespace
}  // namespace tunebank

int main(int argc, char** argv) {
  const auto parsed = tunebank::ParseCommandLine(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return tunebank::Run(std::get<tunebank::Invocation>(parsed));
}
