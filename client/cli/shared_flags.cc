#include "client/cli/shared_flags.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "client/cli/terminal.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr char kSelectorGroup[] = "Selector";

}  // namespace

void AddKeyFlags(Command& command, Selector::Spec& spec, KeyIs key) {
  const auto add = [&](const std::string& name, Command::Target target,
                       const std::string& help) {
    return command.Add(name, target, help).InGroup(kSelectorGroup).NotEmpty();
  };
  const bool required = key == KeyIs::kRequired;
  add("--producer", &spec.producer,
      "aiter, tunableop, vllm, sglang, or your own (custom)");
  add("--kernel", &spec.kernel, "The kernel's name").Required(required);
  add("--signature", &spec.signature, "Fields in any order: M=128,N=256")
      .Required(required);
  add("--arch", &spec.arch, "sm90, gfx1250, or any other spelling")
      .Required(required);
  add("--device", &spec.device, "The product name: 'NVIDIA H200'");
  add("--units", &spec.compute_units, "The number of SMs or CUs");
}

void AddSelectorFlags(Command& command, Selector::Spec& spec, KeyIs key) {
  AddKeyFlags(command, spec, key);
  command
      .Add("--toolchain", &spec.toolchain,
           "A version, like triton=3.6; may repeat")
      .InGroup(kSelectorGroup);
  command
      .Add("--require", &spec.required,
           "The same, but lookups must state it to get what is stored")
      .InGroup(kSelectorGroup);
}

v1::EntryFilter FilterOf(const Selector::Spec& spec) {
  v1::EntryFilter filter;
  filter.set_producer(spec.producer);
  filter.set_kernel(spec.kernel);
  filter.set_signature(spec.signature);
  filter.set_arch(spec.arch);
  filter.set_device(spec.device);
  filter.set_compute_units(spec.compute_units);
  for (const auto* facts : {&spec.toolchain, &spec.required}) {
    for (const auto& [name, value] : *facts) {
      v1::Fact& fact = *filter.add_facts();
      fact.set_name(name);
      fact.set_value(value);
    }
  }
  return filter;
}

absl::StatusOr<v1::EntryFilter> ParseHardware(const std::string& text) {
  ASSIGN_OR_RETURN(
      const Fields fields,
      ParseFields(absl::StrContains(text, '=') ? text : "arch=" + text));
  v1::EntryFilter filter;
  for (const auto& [name, value] : fields) {
    uint32_t units = 0;
    if (name == "arch") {
      filter.set_arch(value);
    } else if (name == "device") {
      filter.set_device(value);
    } else if (name == "units" && absl::SimpleAtoi(value, &units)) {
      filter.set_compute_units(units);
    } else {
      return BadInput(Quoted(text),
                      " is not like arch=gfx1250,device=NAME,units=96");
    }
  }
  return filter;
}

bool HasBundleFileEnding(const std::string& path) {
  return path.ends_with(absl::StrCat(".", kBundleFileFormat));
}

bool IsBundleFile(const std::string& text) {
  return text.starts_with('/') || text.starts_with('.') ||
         HasBundleFileEnding(text);
}

void AddExactFlag(Command& command, bool& exact) {
  command.Add(
      "--exact", &exact,
      "Leave out entries that have more fields or facts than the selector");
}

void AddModeFlag(Command& command, v1::Mode& mode) {
  command.AddChoice(
      "--mode", mode, {v1::MODE_KEEP, v1::MODE_IMPROVE, v1::MODE_REPLACE},
      "Win if there is no winner, if more than 5% faster, or always");
}

void AddLimitFlag(Command& command, std::optional<uint64_t>& limit) {
  command.Add("--limit", &limit,
              absl::StrCat("At most this many; 0 for all (a terminal gets ",
                           kTerminalRows, ")"));
}

void AddFindingFlag(Command& command, v1::FindingKind& kind) {
  command.AddChoice("--finding", kind,
                    {std::begin(kFindingKinds), std::end(kFindingKinds)},
                    "Only where a trace shows this");
}

void AddKeepSecretsFlag(Command& command, bool& keep_secrets) {
  command.Add("--keep-secrets", &keep_secrets,
              "Do not mask the tokens, keys and passwords in a trace");
}

void TraceFilterFlags::AddTo(Command& command) {
  command.Add("--bundle", &bundle, "Only those of NAME[@VERSION]").NotEmpty();
  AddFindingFlag(command, finding);
  command.Add("--since", &since, "Only those begun within this time");
}

absl::StatusOr<v1::TraceFilter> TraceFilterFlags::ToProto() const {
  v1::TraceFilter filter;
  filter.set_producer(producer);
  filter.set_kernel(kernel);
  filter.set_arch(arch);
  if (!bundle.empty()) {
    ASSIGN_OR_RETURN(*filter.mutable_bundle(), ParseBundleRef(bundle));
  }
  filter.set_finding(finding);
  filter.set_since_unix_seconds(
      std::max<int64_t>(0, absl::ToUnixSeconds(absl::Now() - since)));
  return filter;
}

}  // namespace tunebank
