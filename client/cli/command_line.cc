#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "client/formats/registry.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr char kSelectorGroup[] = "Selector";

// These checks return what is wrong with a value, or nothing.
std::string NotEmpty(const std::string& value) {
  return value.empty()   ? "the value is empty"
         : IsUtf8(value) ? ""
                         : "the value is not UTF-8";
}

// CLI11 would read "0120" as octal.
std::string IsPlainCount(const std::string& value) {
  return IsDigits(value) && value.front() != '0'
             ? ""
             : "write a number above 0, like 132";
}

// A flag that may repeat, and whose values are NAME=VALUE.
CLI::Option* AddPairs(CLI::App& command, const std::string& flag,
                      std::map<std::string, std::string>& pairs,
                      const std::string& help) {
  const auto add = [flag, &pairs](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      const std::string content = value.substr(equals + 1);
      if (equals == std::string::npos ||
          pairs.emplace(value.substr(0, equals), content).first->second !=
              content) {
        throw CLI::ValidationError(flag,
                                   "write NAME=VALUE, once for each name");
      }
    }
  };
  return command.add_option_function<std::vector<std::string>>(flag, add, help)
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

// A flag whose values are the names of an enum's.
template <typename Enum>
void AddChoice(CLI::App& command, const std::string& flag, Enum& chosen,
               const std::vector<Enum>& choices, const std::string& help) {
  std::map<std::string, Enum> by_name;
  for (const Enum choice : choices) by_name[NameOf(choice)] = choice;
  command
      .add_option_function<std::string>(
          flag,
          [by_name, &chosen](const std::string& name) {
            chosen = by_name.at(name);
          },
          help)
      ->check(CLI::IsMember(by_name))
      ->type_name("")
      ->default_str(NameOf(chosen));
}

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "tunebank " TUNEBANK_VERSION);
    app_.footer(
        "The server is TUNEBANK_URL (grpc://HOST:PORT), with TUNEBANK_TOKEN "
        "and\n"
        "TUNEBANK_NAMESPACE. Without them it is the one that runs on this "
        "machine.\n\n"
        "Exit status: 0 done or hit, 1 miss, 2 bad usage or input, 3 server\n"
        "unreachable or refusing.\n\n"
        "Examples:\n"
        "  tunebank push tunableop_results0.csv --bundle nightly\n"
        "  tunebank ls --arch gfx1250\n"
        "  tunebank get --help");
    AddResultCommands();
    AddBundleCommands();
    AddBrowsingCommands();
    AddTraceCommands();
  }

  std::variant<Invocation, int> Parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::RequiredError& error) {
      // A misspelt command is more to the point than a missing one.
      const std::vector<std::string> unknown = app_.remaining(/*recurse=*/true);
      unknown.empty() ? app_.exit(error) : app_.exit(CLI::ExtrasError(unknown));
      return kExitBadInput;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kExitBadInput;
    }
    return invocation_;
  }

 private:
  CLI::App& AddCommand(CLI::App& parent, const std::string& name,
                       const std::string& help,
                       CommandResult (*run)(const Flags&),
                       const std::string& examples) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.add_flag("--json", flags_.json, "Print JSON, for scripts");
    command.footer("Examples:\n" + examples);
    command.callback([this, run] { invocation_.run = run; });
    return command;
  }

  void AddKeyFlags(CLI::App& command, bool required) {
    Selector::Spec& spec = flags_.selector;
    const auto add = [&](const std::string& flag, auto& value,
                         const std::string& help) {
      // An empty value is an unset shell variable, and would widen the result.
      return command.add_option(flag, value, help)
          ->group(kSelectorGroup)
          ->check(NotEmpty);
    };
    add("--producer", spec.producer,
        "aiter, tunableop, vllm, sglang, or your own (custom)");
    add("--kernel", spec.kernel, "The kernel's name")->required(required);
    add("--signature", spec.signature, "Fields in any order: M=128,N=256")
        ->required(required);
    add("--arch", spec.arch, "sm90, gfx1250, or any other spelling")
        ->required(required);
    add("--device", spec.device, "The product name: 'NVIDIA H200'");
    add("--units", spec.compute_units, "The number of SMs or CUs")
        ->check(IsPlainCount);
  }

  void AddSelectorFlags(CLI::App& command, bool required = true) {
    AddKeyFlags(command, required);
    AddPairs(command, "--toolchain", flags_.selector.toolchain,
             "A version, like triton=3.6; may repeat")
        ->group(kSelectorGroup);
    AddPairs(command, "--require", flags_.selector.required,
             "The same, but lookups must state it to get what is stored")
        ->group(kSelectorGroup);
  }

  void AddModeFlag(CLI::App& command) {
    AddChoice(command, "--mode", flags_.mode,
              {v1::MODE_KEEP, v1::MODE_IMPROVE, v1::MODE_REPLACE},
              "Win if there is no winner, if more than 5% faster, or always");
  }

  void AddLimitFlag(CLI::App& command) {
    command.add_option("--limit", flags_.limit,
                       "At most this many; 0 for all (a terminal gets 50)");
  }

  void AddResultCommands() {
    CLI::App& put = AddCommand(
        app_, "put", "Store one result", RunPut,
        "  tunebank put --kernel gemm --signature M=128,N=256 --arch sm90 \\\n"
        "      --device 'NVIDIA H200' --config '{\"BLOCK_M\":64}' --time-us "
        "12.5");
    CLI::Option* config =
        put.add_option("--config", flags_.config, "Returned unchanged by get");
    put.add_option("--config-file", flags_.config_file,
                   "Read the config from a file")
        ->type_name("FILE")
        ->excludes(config);
    put.add_option("--time-us", flags_.time_us,
                   "The kernel's time, in microseconds");
    AddModeFlag(put);
    AddChoice(put, "--outcome", flags_.outcome,
              {v1::OUTCOME_OK, v1::OUTCOME_FAILED, v1::OUTCOME_INCORRECT},
              "A failed or incorrect config never wins its entry again");
    put.add_option("--reason", flags_.reason, "Why it failed");
    put.add_option("--trace", flags_.trace_file, "A debug log to attach")
        ->type_name("FILE");
    AddSelectorFlags(put);

    CLI::App& get = AddCommand(
        app_, "get", "Print the winning config; exit 1 on a miss", RunGet,
        "  tunebank get --kernel gemm --signature M=128,N=256 --arch sm90 "
        "--device 'NVIDIA H200'\n"
        "  tunebank get --kernel gemm --signature M=128,N=256 --arch sm90 "
        "--bundle nightly@3");
    get.add_option("--bundle", flags_.bundle,
                   "Answer from NAME[@VERSION] or a .tunebundle file alone");
    get.add_flag("--fallback", flags_.fallback,
                 "Accept another toolchain or a sibling device");
    AddSelectorFlags(get);
  }

  void AddBundleCommands() {
    CLI::App& push = AddCommand(
        app_, "push", "Upload result files as a new version of a bundle",
        RunPush,
        "  tunebank push aiter/configs --bundle aiter --label commit=4f2a9c1\n"
        "  tunebank push tunableop_results0.csv --bundle nightly --trace "
        "job.log");
    push.add_option("PATH", flags_.paths, "Files, or folders of them")
        ->required()
        ->type_name("");
    push.add_option("--bundle", flags_.bundle, "The bundle's name")->required();
    push.add_option("--format", flags_.format,
                    "For files that do not tell their own")
        ->check(CLI::IsMember(FormatNames()))
        ->type_name("");
    push.add_option("--arch", flags_.selector.arch,
                    "For rows that do not tell their own");
    push.add_option("--trace", flags_.traces,
                    "A debug log to attach; may repeat")
        ->type_name("FILE")
        ->allow_extra_args(false);
    AddPairs(push, "--label", flags_.labels,
             "Provenance, like commit=4f2a9c1; may repeat");
    AddModeFlag(push);
    push.add_flag("--dry-run", flags_.dry_run, "Count, but store nothing");
    push.add_flag("--skip-bad", flags_.skip_bad,
                  "Leave out bad files, and push the rest");

    CLI::App& pull = AddCommand(
        app_, "pull", "Download a bundle's files", RunPull,
        "  tunebank pull nightly --out results\n"
        "  tunebank pull moe@3 --format vllm --out "
        "\"$VLLM_TUNED_CONFIG_FOLDER\"\n"
        "  tunebank pull nightly --format tunebundle --out nightly.tunebundle");
    pull.add_option("BUNDLE", flags_.bundle, "NAME or NAME@VERSION")
        ->required()
        ->type_name("");
    pull.add_option("--out", flags_.out,
                    "A folder, or a file with the format's extension")
        ->check(NotEmpty)
        ->required()
        ->type_name("PATH");
    std::vector<std::string> formats = FormatNames();
    formats.emplace_back(kBundleFileFormat);
    pull.add_option("--format", flags_.format,
                    "Without it, the files as they were pushed")
        ->check(CLI::IsMember(formats))
        ->type_name("");
  }

  void AddBrowsingCommands() {
    CLI::App& ls = AddCommand(app_, "ls", "List entries or bundles", RunLs,
                              "  tunebank ls --arch gfx1250 --signature M=128\n"
                              "  tunebank ls moe H200\n"
                              "  tunebank ls --bundles nightly");
    ls.add_option("WORD", flags_.words,
                  "Text that the key or the device name must have")
        ->check(NotEmpty)
        ->type_name("");
    ls.add_flag("--bundles", flags_.list_bundles,
                "List bundles, or the versions of bundle WORD");
    AddLimitFlag(ls);
    AddKeyFlags(ls, /*required=*/false);

    CLI::App& show = AddCommand(
        app_, "show", "Show a key's winners, history and traces, or a bundle",
        RunShow,
        "  tunebank show --kernel gemm --signature M=128,N=256 --arch sm90\n"
        "  tunebank show nightly@3");
    show.add_option("BUNDLE", flags_.bundle,
                    "NAME or NAME@VERSION, in place of a selector")
        ->type_name("");
    AddSelectorFlags(show, /*required=*/false);

    AddCommand(app_, "stats", "Count what the server holds", RunStats,
               "  tunebank stats");
    AddCommand(app_, "env",
               "Print the exports that point a PyTorch job at the server",
               RunEnv, "  eval \"$(tunebank env)\" && python train.py")
        .add_flag("--read-only", flags_.read_only,
                  "With a token that cannot write");
    AddCommand(app_, "ui",
               "Print a link that signs a browser in to the web pages", RunUi,
               "  xdg-open \"$(tunebank ui)\"");
  }

  void AddTraceCommands() {
    CLI::App& trace =
        *app_.add_subcommand("trace", "Add, list and read debug logs");
    trace.require_subcommand(1);
    trace.footer("Examples:\n  tunebank trace ls\n  tunebank trace add --help");

    CLI::App& add = AddCommand(
        trace, "add", "Attach a log to an entry, and print its id", RunTraceAdd,
        "  tunebank trace add tune.log --kernel gemm --signature M=128,N=256 "
        "--arch sm90");
    add.add_option("FILE", flags_.trace_file,
                   "The log, or - for standard input")
        ->required()
        ->type_name("");
    add.add_option("--name", flags_.trace_name, "In place of the file's name");
    AddSelectorFlags(add);

    CLI::App& ls =
        AddCommand(trace, "ls", "List traces, newest first", RunTraceLs,
                   "  tunebank trace ls --bundle nightly\n"
                   "  tunebank trace ls --kernel gemm --signature M=128,N=256 "
                   "--arch sm90");
    ls.add_option("--bundle", flags_.bundle, "Only those of NAME[@VERSION]");
    AddLimitFlag(ls);
    AddSelectorFlags(ls, /*required=*/false);

    CLI::App& cat =
        AddCommand(trace, "cat", "Print a trace, byte for byte", RunTraceCat,
                   "  tunebank trace cat 5f0c1d2e3a4b6978 --lines 100:120");
    cat.add_option("ID", flags_.trace_id, "From trace add or trace ls")
        ->required()
        ->type_name("");
    cat.add_option("--lines", flags_.lines, "Only these, counting from 1")
        ->type_name("FIRST:LAST");
  }

  Invocation invocation_;
  Flags& flags_ = invocation_.flags;
  CLI::App app_{"Stores and finds GPU-kernel autotune results.", "tunebank"};
};

}  // namespace

std::variant<Invocation, int> ParseCommandLine(int argc, char** argv) {
  return CommandLine().Parse(argc, argv);
}

}  // namespace tunebank
