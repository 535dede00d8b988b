// The commands for debug rules: debug on, off and ls.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "proto/debug_switches.h"
#include "util/errors.h"
#include "util/random.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct DebugOnFlags : CommonFlags {
  std::vector<std::string> switches;
  std::string arch;
  std::string host;
  std::string kernel;
  absl::Duration lifetime = absl::Hours(1);
};

CommandResult RunDebugOn(const DebugOnFlags& flags) {
  ASSIGN_OR_RETURN(const std::vector<std::string> switches,
                   ParseSwitches(flags.switches));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  v1::AddDebugRuleRequest request;
  v1::DebugRule& asked = *request.mutable_rule();
  asked.set_id(RandomHex(4));
  asked.set_arch(flags.arch);
  asked.set_host(flags.host);
  asked.set_kernel(flags.kernel);
  *asked.mutable_switches() = {switches.begin(), switches.end()};
  asked.set_writer(connection->endpoint().writer);
  request.set_lifetime_seconds(
      std::min<int64_t>(UINT32_MAX, absl::ToInt64Seconds(flags.lifetime)));
  ASSIGN_OR_RETURN(const v1::DebugRule rule, connection->Call(request));
  if (flags.json) {
    PrintJson(ToJson(rule));
  } else {
    PrintText(absl::StrCat("Rule ", rule.id(), " is on until ",
                           FormatDate(rule.expiry_unix_seconds())));
  }
  Variables variables;
  for (const std::string& each : switches)
    RETURN_IF_ERROR(ApplySwitch(each, variables));
  if (const std::string distortion = FindDistortion(variables);
      !distortion.empty()) {
    PrintNote(distortion +
              " slows kernels down, so what is tuned under it will not win");
  }
  return Exit::kDone;
}

CommandResult PrintRules(const CommonFlags& flags,
                         const v1::DebugRules& rules) {
  Listing listing(
      flags.json, 0,
      {"ID", "SWITCHES", "ARCH", "HOST", "KERNEL", "UNTIL", "WRITER"});
  listing.Add(rules.rules(),
              [](const v1::DebugRule& rule) -> std::vector<std::string> {
                return {rule.id(),     absl::StrJoin(rule.switches(), ","),
                        rule.arch(),   rule.host(),
                        rule.kernel(), FormatDate(rule.expiry_unix_seconds()),
                        rule.writer()};
              });
  return listing.Print("no debug rules are on");
}

struct DebugOffFlags : CommonFlags {
  std::string id;
  bool all = false;
};

CommandResult RunDebugOff(const DebugOffFlags& flags) {
  if (flags.id.empty() && !flags.all)
    return BadInput("give a rule's id, or --all");
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  v1::RemoveDebugRulesRequest request;
  request.set_id(flags.id);
  ASSIGN_OR_RETURN(const v1::DebugRules removed, connection->Call(request));
  if (flags.json) return PrintRules(flags, removed);
  PrintText("Removed " + FormatCount(removed.rules_size(), "rule"));
  return Exit::kDone;
}

CommandResult RunDebugLs(const CommonFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::DebugRules rules,
                   connection->Call(v1::ListDebugRulesRequest()));
  return PrintRules(flags, rules);
}

}  // namespace

void DeclareDebug(Command& root) {
  const std::string example =
      "  tunebank debug on --arch gfx1250 --host 'ci-*' --kernel 'gemm*' "
      "hsakmt=4 --for 2h";
  Command debug = root.AddGroup(
      "debug", "Raise tracing on matching clients, for a while", example);

  auto [on, flags] = debug.AddCommand("on", "Add a rule", RunDebugOn, example);
  on.Add("SWITCH", &flags.switches, "NAME or NAME=VALUE: " + SwitchNames())
      .Required();
  on.Add("--arch", &flags.arch, "Only on this arch").NotEmpty();
  on.Add("--host", &flags.host, "Only on hosts that match this shell pattern")
      .NotEmpty();
  on.Add("--kernel", &flags.kernel, "Only for kernels that match this one")
      .NotEmpty();
  on.Add("--for", &flags.lifetime,
         "How long it lasts: 1h unless given, and 7d at most");

  auto [off, which] =
      debug.AddCommand("off", "Remove a rule before it expires", RunDebugOff,
                       "  tunebank debug off 7c01d9e4");
  off.Add("--all", &which.all, "Remove every rule")
      .Excludes(off.Add("ID", &which.id, "From debug ls").NotEmpty());

  debug.AddCommand("ls", "List the rules that are on", RunDebugLs,
                   "  tunebank debug ls");
}

}  // namespace tunebank
