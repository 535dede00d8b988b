#include "client/cli/command.h"

#include <CLI/CLI.hpp>
#include <concepts>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Each of these declares one kind of flag.

template <typename Value>
CLI::Option* Declare(CLI::App& app, const std::string& name, Value& value,
                     const std::string& help) {
  return app.add_option(name, value, help);
}

CLI::Option* Declare(CLI::App& app, const std::string& name, bool& value,
                     const std::string& help) {
  return app.add_flag(name, value, help);
}

CLI::Option* Declare(CLI::App& app, const std::string& name, uint32_t& value,
                     const std::string& help) {
  // CLI11 would read "0120" as octal.
  return app.add_option(name, value, help)->check([](const std::string& text) {
    return IsDigits(text) && text.front() != '0'
               ? ""
               : "write a number above 0, like 132";
  });
}

template <std::integral Number>
CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::optional<Number>& value, const std::string& help) {
  const auto set = [name, &value](const std::string& text) {
    if (!absl::SimpleAtoi(text, &value.emplace()))
      throw CLI::ValidationError(name, "write a whole number");
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("N");
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::vector<std::string>& values,
                     const std::string& help) {
  return app.add_option(name, values, help)
      ->allow_extra_args(name.front() != '-');
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     absl::Duration& value, const std::string& help) {
  const auto set = [name, &value](const std::string& text) {
    const absl::StatusOr<absl::Duration> time = ParseLifetime(text);
    if (!time.ok())
      throw CLI::ValidationError(name, std::string(time.status().message()));
    value = *time;
  };
  return app.add_option_function<std::string>(name, set, help)
      ->type_name("DURATION");
}

CLI::Option* Declare(CLI::App& app, const std::string& name,
                     std::map<std::string, std::string>& pairs,
                     const std::string& help) {
  const auto add = [name, &pairs](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      const std::string content = value.substr(equals + 1);
      if (equals == std::string::npos ||
          pairs.emplace(value.substr(0, equals), content).first->second !=
              content) {
        throw CLI::ValidationError(name,
                                   "write NAME=VALUE, once for each name");
      }
    }
  };
  return app.add_option_function<std::vector<std::string>>(name, add, help)
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

// It takes the place of the variable, for what `run` starts too.
void AddNamespaceFlag(CLI::App& app) {
  app.add_option_function<std::string>(
         "--namespace",
         [](const std::string& name) {
           if (const absl::Status status = CheckName("namespace", name);
               !status.ok())
             throw CLI::ValidationError("--namespace",
                                        std::string(status.message()));
           setenv("TUNEBANK_NAMESPACE", name.c_str(), /*overwrite=*/1);
         },
         "In place of TUNEBANK_NAMESPACE")
      ->type_name("NAME");
}

// Gives that flag to each command that has none of its own.
void AddNamespaceFlags(CLI::App& root) {
  for (std::vector<CLI::App*> rest = {&root}; !rest.empty();) {
    CLI::App& app = *rest.back();
    rest.pop_back();
    const std::vector<CLI::App*> commands = app.get_subcommands({});
    rest.insert(rest.end(), commands.begin(), commands.end());
    if ((&app == &root || commands.empty()) &&
        app.get_option_no_throw("--namespace") == nullptr)
      AddNamespaceFlag(app);
  }
}

// The commands and flags that may follow `words`, for shell completion.
void PrintWordsAfter(const CLI::App& root,
                     const std::vector<std::string>& words) {
  const CLI::App* app = &root;
  for (const std::string& word : words) {
    for (const CLI::App* command : app->get_subcommands({})) {
      if (command->get_name() == word) app = command;
    }
  }
  for (const CLI::App* command : app->get_subcommands({}))
    std::puts(command->get_name().c_str());
  for (const CLI::Option* option : app->get_options()) {
    for (const std::string& name : option->get_lnames())
      std::puts(("--" + name).c_str());
  }
}

}  // namespace

Flag Flag::Required(bool required) { return Flag(option_->required(required)); }

Flag Flag::Takes(const std::string& value_name) {
  return Flag(option_->type_name(value_name));
}

Flag Flag::InGroup(const std::string& heading) {
  return Flag(option_->group(heading));
}

Flag Flag::Excludes(Flag other) {
  return Flag(option_->excludes(other.option_));
}

Flag Flag::NotEmpty() {
  return Flag(option_->check([](const std::string& value) {
    return value.empty()   ? "the value is empty"
           : IsUtf8(value) ? ""
                           : "the value is not UTF-8";
  }));
}

Flag Flag::OneOf(const std::vector<std::string>& values) {
  return Flag(option_->check(CLI::IsMember(values))->type_name(""));
}

Command Command::AddGroup(const std::string& name, const std::string& help,
                          const std::string& examples) {
  return {*app_->add_subcommand(name, help)
               ->require_subcommand(1)
               ->footer("Examples:\n" + examples),
          *state_};
}

Flag Command::Add(const std::string& name, Target target,
                  const std::string& help) {
  CLI::Option* option = std::visit(
      [&](auto* value) { return Declare(*app_, name, *value, help); }, target);
  return Flag(name.front() == '-' ? option : option->type_name(""));
}

void Command::AddTrailingWords(std::vector<std::string>& words) {
  state_->trailing_words[app_->get_name()] = &words;
}

Command Command::AddRunnable(const std::string& name, const std::string& help,
                             std::function<CommandResult()> run, bool& json,
                             const std::string& examples) {
  CLI::App& command = *app_->add_subcommand(name, help);
  command.add_flag("--json", json, "Print JSON, for scripts");
  command.footer("Examples:\n" + examples);
  command.callback(
      [invocation = &state_->invocation, run = std::move(run), &json] {
        *invocation = {run, json};
      });
  return {command, *state_};
}

Flag Command::AddSetters(
    const std::string& name,
    const std::map<std::string, std::function<void()>>& setters,
    const std::string& initial, const std::string& help) {
  std::vector<std::string> values;
  values.reserve(setters.size());
  for (const auto& each : setters) values.push_back(each.first);
  CLI::Option* option = app_->add_option_function<std::string>(
      name, [setters](const std::string& value) { setters.at(value)(); }, help);
  if (setters.contains(initial)) option->default_str(initial);
  return Flag(option).OneOf(values);
}

std::variant<Invocation, Exit> ParseCommandLine(
    int argc, char** argv, const std::string& footer,
    absl::FunctionRef<void(Command&)> declare) {
  CLI::App app("Stores and finds GPU-kernel autotune results.", "tunebank");
  app.require_subcommand(1);
  app.set_version_flag("--version", "tunebank " TUNEBANK_VERSION);
  app.footer(footer);
  CommandLineState state;
  Command root(app, state);
  declare(root);
  AddNamespaceFlags(app);
  if (argc > 1 && argv[1] == std::string("--words-after")) {
    PrintWordsAfter(app, {argv + 2, argv + argc});
    return Exit::kDone;
  }
  char** const end = argv + argc;
  char** command = argv + 1;
  if (command < end && std::string_view(*command).starts_with("--namespace"))
    command += std::string_view(*command) == "--namespace" ? 2 : 1;
  if (command < end && state.trailing_words.contains(*command)) {
    char** const mark = std::find(argv, end, std::string("--"));
    if (mark != end) state.trailing_words[*command]->assign(mark + 1, end);
    argc = static_cast<int>(mark - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::RequiredError& error) {
    // A misspelt command is more to the point than a missing one.
    const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
    unknown.empty() ? app.exit(error) : app.exit(CLI::ExtrasError(unknown));
    return Exit::kBadInput;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::kDone : Exit::kBadInput;
  }
  return state.invocation;
}

}  // namespace tunebank
