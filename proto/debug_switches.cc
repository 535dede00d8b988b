#include "proto/debug_switches.h"

#include <re2/re2.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "debug_switch_table.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

const nlohmann::json& SwitchTable() {
  static const auto& table =
      *new nlohmann::json(nlohmann::json::parse(kDebugSwitchTable[0][1]));
  return table;
}

std::pair<std::string, std::string> SplitSetting(absl::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits('=', 1));
}

}  // namespace

Variables CurrentVariables() {
  Variables variables;
  for (char** each = environ; *each != nullptr; ++each)
    variables.insert(SplitSetting(*each));
  return variables;
}

absl::Status ApplySwitch(absl::string_view text, Variables& variables) {
  auto [name, value] = SplitSetting(text);
  const auto found = SwitchTable().find(name);
  if (found == SwitchTable().end()) {
    return BadInput(Quoted(name), " is not a debug switch; they are ",
                    SwitchNames());
  }
  if (name == text) value = found->at("default");
  const std::string values = found->at("values");
  if (!RE2::FullMatch(value, values)) {
    return BadInput("the switch ", name, " takes ", values, ", not ",
                    Quoted(value));
  }
  for (const nlohmann::json& setting : found->at("sets")) {
    const std::string added = absl::StrReplaceAll(
        setting.at("value").get<std::string>(), {{"{}", value}});
    const std::string after = setting.value("after", "");
    std::string& variable = variables[setting.at("variable")];
    if (after.empty() || variable.empty()) {
      variable = added;
    } else if (!absl::StrContains(absl::StrCat(after, variable, after),
                                  absl::StrCat(after, added, after))) {
      absl::StrAppend(&variable, after, added);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSwitch(absl::string_view text) {
  Variables discarded;
  return ApplySwitch(text, discarded);
}

absl::StatusOr<std::vector<std::string>> ParseSwitches(
    const std::vector<std::string>& lists) {
  std::vector<std::string> switches;
  for (const std::string& list : lists) {
    for (const absl::string_view each :
         absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      RETURN_IF_ERROR(CheckSwitch(each));
      switches.emplace_back(each);
    }
  }
  return switches;
}

std::string SwitchNames() {
  std::vector<std::string> names;
  for (const auto& each : SwitchTable().items()) names.push_back(each.key());
  return absl::StrJoin(names, ", ");
}

std::string FindDistortion(const Variables& variables) {
  for (const nlohmann::json& each : SwitchTable()) {
    if (!each.contains("distorts")) continue;
    for (const nlohmann::json& setting : each.at("sets")) {
      const auto set = variables.find(setting.at("variable"));
      if (set != variables.end() && setting.at("value") == "{}" &&
          RE2::FullMatch(set->second, each.at("distorts").get<std::string>())) {
        return absl::StrCat(set->first, "=", Abbreviated(set->second, 100));
      }
    }
  }
  return "";
}

}  // namespace tunebank
