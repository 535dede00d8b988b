// How a command declares itself and its flags. Only command.cc sees CLI11.

#ifndef TUNEBANK_CLIENT_CLI_COMMAND_H_
#define TUNEBANK_CLIENT_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/names.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace tunebank {

// Exit statuses. A command returns the first two, or an error.
enum class Exit { kDone = 0, kMiss = 1, kBadInput = 2, kServerFailed = 3 };
using CommandResult = absl::StatusOr<Exit>;

// What the flags of every command derive from.
struct CommonFlags {
  bool json = false;
};

// The command that the user asked for, ready to run.
struct Invocation {
  std::function<CommandResult()> run;
  bool json = false;
};

// What the declarations of all commands write to.
struct CommandLineState {
  Invocation invocation;
  std::map<std::string, std::vector<std::string>*>
      trailing_words;  // By command.
};

// A flag or a positional argument that is being declared.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag Required(bool required = true);
  // What the help calls its value.
  Flag Takes(const std::string& value_name);
  Flag InGroup(const std::string& heading);
  Flag Excludes(Flag other);
  // An empty value is usually an unset shell variable.
  Flag NotEmpty();
  Flag OneOf(const std::vector<std::string>& values);

 private:
  CLI::Option* option_;
};

// A command, or a group of them, that is being declared.
class Command {
 public:
  Command(CLI::App& app, CommandLineState& state)
      : app_(&app), state_(&state) {}

  Command AddGroup(const std::string& name, const std::string& help,
                   const std::string& examples);

  // `run` prints its own result, and leaves an error to its caller. The result
  // is the new command, and where its flags go.
  template <typename Flags>
  std::pair<Command, Flags&> AddCommand(const std::string& name,
                                        const std::string& help,
                                        CommandResult (*run)(const Flags&),
                                        const std::string& examples) {
    const auto flags = std::make_shared<Flags>();
    return {AddRunnable(
                name, help, [=] { return run(*flags); }, flags->json, examples),
            *flags};
  }

  // A `name` without dashes is positional. Lists and maps (NAME=VALUE) may
  // repeat; a uint32_t is above 0; a duration is written like "2h" or "7d".
  using Target =
      std::variant<bool*, std::string*, std::optional<std::string>*,
                   std::vector<std::string>*,
                   std::map<std::string, std::string>*, double*,
                   std::optional<double>*, uint32_t*, std::optional<uint64_t>*,
                   std::optional<int32_t>*, absl::Duration*>;
  Flag Add(const std::string& name, Target target, const std::string& help);

  // Takes all the words after "--" as they are, which CLI11 would not.
  void AddTrailingWords(std::vector<std::string>& words);

  // A flag whose values are the names of an enum's.
  template <typename Enum>
  Flag AddChoice(const std::string& name, Enum& chosen,
                 const std::vector<Enum>& choices, const std::string& help) {
    std::map<std::string, std::function<void()>> setters;
    for (const Enum choice : choices)
      setters[NameOf(choice)] = [&chosen, choice] { chosen = choice; };
    return AddSetters(name, setters, NameOf(chosen), help);
  }

 private:
  Command AddRunnable(const std::string& name, const std::string& help,
                      std::function<CommandResult()> run, bool& json,
                      const std::string& examples);
  Flag AddSetters(const std::string& name,
                  const std::map<std::string, std::function<void()>>& setters,
                  const std::string& initial, const std::string& help);

  CLI::App* app_;
  CommandLineState* state_;
};

// What to run or, having printed help or a usage error, how to exit.
std::variant<Invocation, Exit> ParseCommandLine(
    int argc, char** argv, const std::string& footer,
    absl::FunctionRef<void(Command&)> declare);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_COMMAND_H_
