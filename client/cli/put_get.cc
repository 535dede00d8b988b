// The commands for single results.

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cpp/bundle.h"
#include "proto/debug_switches.h"
#include "proto/describe.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct PutFlags : CommonFlags {
  Selector::Spec selector;
  std::optional<std::string> config;
  std::string config_file;
  double time_us = 0;
  double tuning_seconds = 0;
  v1::Mode mode = v1::MODE_IMPROVE;
  v1::Outcome outcome = v1::OUTCOME_OK;
  std::string reason;
  std::string trace_file;
  bool keep_secrets = false;
};

struct GetFlags : CommonFlags {
  Selector::Spec selector;
  std::string bundle;
  bool fallback = false;
};

absl::StatusOr<v1::Measurement> MeasurementOf(const PutFlags& flags) {
  v1::Measurement measurement;
  if (flags.config.has_value()) {
    measurement.set_config(*flags.config);
  } else if (flags.config_file.empty()) {
    return BadInput("--config or --config-file is required");
  } else {
    ASSIGN_OR_RETURN(*measurement.mutable_config(),
                     ReadFile(flags.config_file, limits::kMeasurementBytes));
  }
  measurement.set_time_us(flags.time_us);
  measurement.set_tuning_seconds(static_cast<float>(flags.tuning_seconds));
  measurement.set_distorted_by(FindDistortion(CurrentVariables()));
  measurement.set_outcome(flags.outcome);
  measurement.set_reason(flags.reason);
  RETURN_IF_ERROR(Canonicalize(measurement));
  return measurement;
}

// For a key with no winner: says which archs have one for its problem.
absl::Status ExplainOtherArchs(Connection& connection, const KeyParts& key,
                               v1::Answer& answer) {
  v1::ListEntriesRequest request;
  request.mutable_filter()->set_producer(std::string(key.producer));
  request.mutable_filter()->set_kernel(std::string(key.kernel));
  request.mutable_filter()->set_signature(std::string(key.signature));
  ASSIGN_OR_RETURN(const v1::ListEntriesResponse page,
                   connection.Call(request));
  std::set<std::string> archs;
  for (const v1::Entry& entry : page.entries()) {
    if (entry.has_winner() && entry.key().signature() == key.signature) {
      archs.insert(entry.key().arch());
    }
  }
  if (!archs.empty()) {
    answer.add_differences(absl::StrCat(
        "arch: stored ", absl::StrJoin(archs, " and "), ", asked ", key.arch));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Answer> FindAnswer(const GetFlags& flags,
                                      const Selector& selector) {
  const Fallback fallback =
      flags.fallback ? Fallback::kAllow : Fallback::kRefuse;
  if (IsBundleFile(flags.bundle)) {
    ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(flags.bundle));
    return bundle.Lookup(selector, fallback);
  }
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  if (!flags.bundle.empty()) {
    ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(flags.bundle));
    ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Fetch(*connection, ref));
    return bundle.Lookup(selector, fallback);
  }
  ASSIGN_OR_RETURN(const Answers answers,
                   connection->Lookup({&selector, 1}, fallback));
  v1::Answer answer = answers.Unpack(0);
  if (!IsHit(answer) && answer.differences().empty()) {
    RETURN_IF_ERROR(
        ExplainOtherArchs(*connection, selector.key().parts(), answer));
  }
  return answer;
}

void PrintAnswer(const v1::Answer& answer, const Selector& selector) {
  const std::string differences = absl::StrJoin(answer.differences(), "; ");
  if (!IsHit(answer)) {
    return PrintNote(absl::StrCat(
        answer.match() == v1::MATCH_AMBIGUOUS ? "ambiguous miss: " : "miss: ",
        differences.empty()
            ? "no result for " + Describe(selector.key().parts())
            : differences));
  }
  if (OutputIsTerminal()) {
    PrintText(answer.config());
  } else {
    PrintBytes(answer.config());
    if (!absl::EndsWith(answer.config(), "\n")) PrintBytes("\n");
  }
  if (answer.match() == v1::MATCH_FALLBACK)
    PrintNote("fallback: " + differences);
  if (!answer.unchecked().empty()) {
    PrintNote("not checked, because only one side states it: " +
              absl::StrJoin(answer.unchecked(), ", "));
  }
}

CommandResult RunPut(const PutFlags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  v1::PutRequest request;
  selector.AddTo(request);
  ASSIGN_OR_RETURN(*request.mutable_measurement(), MeasurementOf(flags));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  *request.mutable_options() = connection->NewWriteOptions(flags.mode);

  // The trace goes first, so that one which cannot be read changes nothing.
  std::optional<v1::TraceInfo> trace;
  if (!flags.trace_file.empty()) {
    v1::AddTraceRequest::Header header;
    selector.AddTo(header);
    header.set_keep_secrets(flags.keep_secrets);
    ASSIGN_OR_RETURN(trace, UploadTrace(*connection, header, flags.trace_file));
  }
  ASSIGN_OR_RETURN(const v1::PutResponse response, connection->Call(request));

  if (IsDistorted(request.measurement())) {
    PrintNote(request.measurement().distorted_by() +
              " slows kernels down, so this result cannot win");
  }
  if (flags.json) {
    PrintJson(
        {{"verdict", NameOf(response.verdict())},
         {"winner", response.has_winner() ? ToJson(response.winner()) : Json()},
         {"trace", trace.has_value() ? Json(trace->id()) : Json()}});
    return Exit::kDone;
  }
  const v1::Measurement& winner = response.winner().measurement();
  PrintText(absl::StrCat(
      NameOf(response.verdict()), "; ",
      response.has_winner()
          ? absl::StrCat("the winner is ", Abbreviated(winner.config(), 200),
                         " (", DescribeResult(winner), ")")
          : "the entry has no winner"));
  if (trace.has_value()) PrintText("trace " + trace->id());
  return Exit::kDone;
}

CommandResult RunGet(const GetFlags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  ASSIGN_OR_RETURN(const v1::Answer answer, FindAnswer(flags, selector));
  if (flags.json) {
    PrintJson(ToJson(answer));
  } else {
    PrintAnswer(answer, selector);
  }
  return IsHit(answer) ? Exit::kDone : Exit::kMiss;
}

}  // namespace

void DeclarePutAndGet(Command& root) {
  auto [put, result] = root.AddCommand(
      "put", "Store one result", RunPut,
      "  tunebank put --kernel gemm --signature M=128,N=256 --arch sm90 \\\n"
      "      --device 'NVIDIA H200' --config '{\"BLOCK_M\":64}' --time-us "
      "12.5");
  const Flag config =
      put.Add("--config", &result.config, "Returned unchanged by get");
  put.Add("--config-file", &result.config_file, "Read the config from a file")
      .Takes("FILE")
      .Excludes(config);
  put.Add("--time-us", &result.time_us, "The kernel's time, in microseconds");
  put.Add("--tuning-seconds", &result.tuning_seconds,
          "What finding it cost, which each hit saves");
  AddModeFlag(put, result.mode);
  put.AddChoice("--outcome", result.outcome,
                {v1::OUTCOME_OK, v1::OUTCOME_FAILED, v1::OUTCOME_INCORRECT},
                "A failed or incorrect config never wins its entry again");
  put.Add("--reason", &result.reason, "Why it failed");
  put.Add("--trace", &result.trace_file, "A debug log to attach").Takes("FILE");
  AddKeepSecretsFlag(put, result.keep_secrets);
  AddSelectorFlags(put, result.selector);

  auto [get, query] = root.AddCommand(
      "get", "Print the winning config; exit 1 on a miss", RunGet,
      "  tunebank get --kernel gemm --signature M=128,N=256 --arch sm90 "
      "--device 'NVIDIA H200'\n"
      "  tunebank get --kernel gemm --signature M=128,N=256 --arch sm90 "
      "--bundle nightly@3");
  get.Add("--bundle", &query.bundle,
          "Answer from NAME[@VERSION] or a .tunebundle file alone")
      .NotEmpty();
  get.Add("--fallback", &query.fallback,
          "Accept another toolchain or a sibling device");
  AddSelectorFlags(get, query.selector);
}

}  // namespace tunebank
