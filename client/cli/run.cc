// The `run` command.

#include <sys/wait.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"
#include "client/cli/distorted_runs.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/subprocess.h"
#include "client/cli/terminal.h"
#include "client/cli/trace_streamer.h"
#include "proto/debug_switches.h"
#include "proto/describe.h"
#include "util/errors.h"
#include "util/text.h"
#include "util/url.h"

namespace tunebank {
namespace {

// The most that a hung server delays the command's start.
constexpr absl::Duration kRulesTimeout = absl::Seconds(1);

struct RunFlags : CommonFlags {
  Selector::Spec selector;
  std::vector<std::string> switches;
  std::vector<std::string> command;
  std::string name;
  bool torch_trace = false;
  bool keep_secrets = false;
};

// Adds the switches of the rules that match, before the user's own.
absl::Status AddRuleSwitches(Connection& connection, const Selector::Spec& spec,
                             std::vector<std::string>& switches) {
  v1::ListDebugRulesRequest request;
  request.mutable_client()->set_arch(spec.arch);
  request.mutable_client()->set_host(Printable(HostName()));
  if (!spec.kernel.empty()) request.mutable_client()->set_kernel(spec.kernel);
  ASSIGN_OR_RETURN(const v1::DebugRules found, connection.Call(request));
  std::vector<std::string> all;
  for (const v1::DebugRule& rule : found.rules()) {
    for (const std::string& each : rule.switches()) {
      const absl::Status known = CheckSwitch(each);
      PrintNote(
          absl::StrCat("debug rule ", rule.id(),
                       known.ok() ? " switches on " + each : " is ignored: ",
                       known.message()));
      if (known.ok()) all.push_back(each);
    }
  }
  switches.insert(switches.begin(), all.begin(), all.end());
  return absl::OkStatus();
}

// Stock PyTorch cannot mark its results as distorted, so it must store none.
// `connection` is null if the server does not answer.
void KeepStockFromStoring(Connection* connection, Variables& variables) {
  const auto url = variables.find("TORCHINDUCTOR_REDIS_URL");
  if (url == variables.end()) return;
  if (connection != nullptr) {
    const absl::StatusOr<v1::Access> access =
        connection->Call(v1::GetAccessRequest());
    if (access.ok() && !access->read_token().empty()) {
      const auto in_url = [](const std::string& password) {
        return ":" + PercentEncode(password) + "@";
      };
      const std::string read_token = in_url(access->read_token());
      const std::string read_password = in_url(access->redis_read_password());
      absl::StrReplaceAll({{in_url(connection->endpoint().token), read_token},
                           {in_url(access->redis_password()), read_password}},
                          &url->second);
      if (absl::StrContains(url->second, read_token) ||
          absl::StrContains(url->second, read_password))
        return;
    }
  }
  PrintNote("PyTorch's remote caches are off for this command");
  for (const char* cache :
       {"AUTOTUNE", "BUNDLED_AUTOTUNE", "FX_GRAPH", "AUTOGRAD"})
    variables[absl::StrCat("TORCHINDUCTOR_", cache, "_REMOTE_CACHE")] = "0";
}

// A folder of our own for PyTorch's structured traces, unless the user has one.
class TorchTraceFolder {
 public:
  explicit TorchTraceFolder(Variables& variables) {
    std::error_code error;
    std::string& folder = variables["TORCH_TRACE"];
    if (folder.empty()) {
      folder = std::filesystem::temp_directory_path(error) / "tunebank-XXXXXX";
      is_ours_ = mkdtemp(folder.data()) != nullptr;
    }
    path_ = folder;
    earlier_ = NewFiles();
  }
  TorchTraceFolder(const TorchTraceFolder&) = delete;
  TorchTraceFolder& operator=(const TorchTraceFolder&) = delete;

  std::vector<std::string> NewFiles() const {
    std::vector<std::string> files;
    std::error_code error;
    for (std::filesystem::directory_iterator file(path_, error), end;
         file != end; file.increment(error)) {
      if (file->path().filename().string().starts_with(
              "dedicated_log_torch_trace") &&
          std::count(earlier_.begin(), earlier_.end(), file->path()) == 0) {
        files.push_back(file->path());
      }
    }
    return files;
  }

  // If they could not be uploaded, the files are all that there is.
  void Finish(bool uploaded) const {
    std::error_code error;
    if (!uploaded) PrintNote("PyTorch's traces are in " + path_.string());
    if (uploaded && is_ours_) remove_all(path_, error);
  }

 private:
  std::filesystem::path path_;
  bool is_ours_ = false;
  std::vector<std::string> earlier_;
};

// The trace's last line, unless the command succeeded.
std::string DescribeEnd(int status) {
  if (WIFSIGNALED(status)) {
    return absl::StrCat("tunebank run: the command was killed by signal ",
                        WTERMSIG(status), " (", strsignal(WTERMSIG(status)),
                        ")\n");
  }
  return WEXITSTATUS(status) == 0
             ? ""
             : absl::StrCat("tunebank run: the command exited with ",
                            WEXITSTATUS(status), "\n");
}

// To standard error, because standard output is the command's.
void ReportTraces(const RunFlags& flags,
                  const absl::StatusOr<std::vector<v1::TraceInfo>>& traces) {
  if (flags.json) {
    const Json report =
        traces.ok() ? Json{{"traces", ToJsonArray(*traces)}}
                    : Json{{"error", std::string(traces.status().message())}};
    std::fprintf(stderr, "%s\n", JsonText(report).c_str());
  } else if (!traces.ok()) {
    PrintNote(absl::StrCat("the trace is missing or incomplete: ",
                           traces.status().message()));
  } else {
    for (const v1::TraceInfo& trace : *traces) {
      PrintNote(absl::StrCat("trace ", trace.id(),
                             trace.finding_counts().empty() ? "" : ": ",
                             DescribeFindingCounts(trace)));
    }
  }
}

// Returns only for bad flags.
CommandResult RunCommand(const RunFlags& flags) {
  if (flags.command.empty()) return BadInput("give a command, after --");
  ASSIGN_OR_RETURN(std::vector<std::string> switches,
                   ParseSwitches(flags.switches));
  ASSIGN_OR_RETURN(v1::AddTraceRequest::Header header,
                   TraceHeaderFor(flags.selector));
  Subprocess subprocess;
  const absl::StatusOr<Endpoint> endpoint = Endpoint::FromEnvironment();
  const auto connection =
      endpoint.ok() ? Connection::Open(*endpoint, {.call = kRulesTimeout})
                    : endpoint.status();
  const bool answers =
      connection.ok() &&
      AddRuleSwitches(**connection, flags.selector, switches).ok();

  Variables variables = CurrentVariables();
  // Or a crash would lose what Python had buffered for our pipe.
  variables.emplace("PYTHONUNBUFFERED", "1");
  for (const std::string& each : switches)
    RETURN_IF_ERROR(ApplySwitch(each, variables));
  std::optional<DistortedRun> distorted;
  if (const std::string distortion = FindDistortion(variables);
      !distortion.empty()) {
    PrintNote(distortion +
              " slows kernels down, so what this command tunes will not win");
    distorted.emplace(distortion);
    KeepStockFromStoring(answers ? connection->get() : nullptr, variables);
  }
  std::optional<TorchTraceFolder> torch_traces;
  if (flags.torch_trace) torch_traces.emplace(variables);

  // Not the arguments, which may hold secrets.
  header.set_name(
      Abbreviated(flags.name.empty() ? TraceName(flags.command[0]) : flags.name,
                  limits::kLabelBytes));
  header.set_keep_secrets(flags.keep_secrets);
  switches.resize(std::min(switches.size(), limits::kDebugSwitches));
  *header.mutable_switches() = {switches.begin(), switches.end()};
  const OwnSecrets secrets(flags.keep_secrets ? Variables() : variables);
  const auto streamer = connection.ok()
                            ? TraceStreamer::Start(*endpoint, header, secrets)
                            : nullptr;
  bool in_line = false;
  const auto capture = [&](absl::string_view text) {
    if (streamer == nullptr || text.empty()) return;
    streamer->Append(text);
    in_line = text.back() != '\n';
  };
  const absl::StatusOr<int> ran =
      subprocess.Run(flags.command, variables, capture);
  if (!ran.ok()) PrintNote(ran.status().message());
  const int status =
      ran.value_or(W_EXITCODE(absl::IsNotFound(ran.status()) ? 127 : 126, 0));
  if (status != 0) capture((in_line ? "\n" : "") + DescribeEnd(status));
  distorted.reset();

  const auto traces = streamer == nullptr
                          ? connection.status()
                          : streamer->Finish(torch_traces.has_value()
                                                 ? torch_traces->NewFiles()
                                                 : std::vector<std::string>());
  ReportTraces(flags, traces);
  if (torch_traces.has_value()) torch_traces->Finish(traces.ok());
  Subprocess::ExitLike(status);
}

}  // namespace

void DeclareRun(Command& root) {
  auto [run, flags] = root.AddCommand(
      "run",
      "Run the command after -- with debug switches on, and keep its output as "
      "a trace",
      RunCommand,
      "  tunebank run --debug ptxas --kernel gemm --signature M=128 --arch "
      "sm90 -- nvcc -c gemm.cu\n"
      "  tunebank run --debug amd=3,hsakmt=4 --arch gfx1250 -- python "
      "train.py");
  run.AddTrailingWords(flags.command);
  run.Add("--debug", &flags.switches,
          "NAME or NAME=VALUE, with commas between: " + SwitchNames())
      .Takes("SWITCHES");
  run.Add("--torch-trace", &flags.torch_trace,
          "Set TORCH_TRACE, and store its files too");
  run.Add("--name", &flags.name, "The trace's name, in place of the program's");
  AddKeepSecretsFlag(run, flags.keep_secrets);
  AddSelectorFlags(run, flags.selector, KeyIs::kOptional);
}

}  // namespace tunebank
