#ifndef TUNEBANK_CLIENT_CLI_COMMAND_LINE_H_
#define TUNEBANK_CLIENT_CLI_COMMAND_LINE_H_

#include <variant>

#include "client/cli/commands.h"

namespace tunebank {

inline constexpr int kExitBadInput = 2;
inline constexpr int kExitServerFailed = 3;

struct Invocation {
  CommandResult (*run)(const Flags&) = nullptr;
  Flags flags;
};

// What to run or, having printed help or a usage error, the exit status.
std::variant<Invocation, int> ParseCommandLine(int argc, char** argv);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_COMMAND_LINE_H_
