// tunebank: runs one command, and turns its result into an exit status.

#include <cstdio>

#include "absl/synchronization/mutex.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/terminal.h"
#include "util/files.h"

namespace tunebank {
namespace {

constexpr char kFooter[] =
    R"(The server is TUNEBANK_URL (grpc://HOST:PORT), with TUNEBANK_TOKEN and
TUNEBANK_NAMESPACE. Without them it is the one that runs on this machine.

Exit status: 0 done or hit, 1 miss, 2 bad usage or input, 3 server
unreachable or refusing.

Examples:
  tunebank push tunableop_results0.csv --bundle nightly
  tunebank ls --arch gfx1250
  tunebank get --help)";

void DeclareCommands(Command& root) {
  DeclarePutAndGet(root);
  DeclarePush(root);
  DeclarePull(root);
  DeclareLs(root);
  DeclareShow(root);
  DeclareWhyAndSuggest(root);
  DeclareWanted(root);
  DeclareDiff(root);
  DeclareActs(root);
  DeclareRun(root);
  Command trace =
      root.AddGroup("trace", "Add, read, search and compare debug logs",
                    "  tunebank trace ls\n  tunebank trace grep --help");
  DeclareTraceAdd(trace);
  DeclareTraceLsAndShow(trace);
  DeclareTraceCat(trace);
  DeclareTraceGrepAndDiff(trace);
  DeclareDebug(root);
  DeclareServerInfo(root);
  DeclareAdmin(root);
}

Exit ExitFor(const absl::Status& error) {
  if (absl::IsNotFound(error)) return Exit::kMiss;
  if (absl::IsInvalidArgument(error) || absl::IsFailedPrecondition(error))
    return Exit::kBadInput;
  return Exit::kServerFailed;
}

Exit Main(int argc, char** argv) {
  const auto parsed = ParseCommandLine(argc, argv, kFooter, DeclareCommands);
  if (const Exit* status = std::get_if<Exit>(&parsed)) return *status;
  const auto& invocation = std::get<Invocation>(parsed);
  // Debian's Abseil has this costly debugging aid switched on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  CommandResult result = invocation.run();
  if (result.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0))
    result = FileError("standard output");
  if (result.ok()) return *result;
  const std::string message(result.status().message());
  if (invocation.json) PrintJsonError(message);
  PrintNote(message);
  return ExitFor(result.status());
}

}  // namespace

}  // namespace tunebank

int main(int argc, char** argv) {
  return static_cast<int>(tunebank::Main(argc, argv));
}
