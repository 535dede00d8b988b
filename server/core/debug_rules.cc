#include "server/core/debug_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <utility>

#include "proto/arch.h"
#include "proto/debug_switches.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Moves out the rules that pass `test`.
v1::DebugRules Extract(v1::DebugRules& rules,
                       absl::FunctionRef<bool(const v1::DebugRule&)> test) {
  v1::DebugRules taken;
  v1::DebugRules left;
  for (v1::DebugRule& rule : *rules.mutable_rules())
    *(test(rule) ? taken : left).add_rules() = std::move(rule);
  rules = std::move(left);
  return taken;
}

absl::StatusOr<v1::DebugRules> ReadActiveRules(const Reader& reader,
                                               const Caller& caller,
                                               absl::Time now) {
  ASSIGN_OR_RETURN(auto rules, GetRecord<v1::DebugRules>(
                                   reader, TablePrefix(Table::kDebugRules,
                                                       caller.name_space)));
  if (!rules.has_value()) return v1::DebugRules();
  return Extract(*rules, [&](const v1::DebugRule& rule) {
    return now < absl::FromUnixSeconds(rule.expiry_unix_seconds());
  });
}

absl::StatusOr<std::string> CanonicalArchIfAny(const std::string& arch) {
  if (arch.empty()) return arch;
  ASSIGN_OR_RETURN(const Target target, ParseTarget(arch));
  return target.arch;
}

absl::Status CheckRule(const v1::DebugRule& rule) {
  RETURN_IF_ERROR(CheckName("the rule's id", rule.id()));
  RETURN_IF_ERROR(CheckLine("host", rule.host(), limits::kLabelBytes));
  RETURN_IF_ERROR(CheckLine("kernel", rule.kernel(), limits::kLabelBytes));
  RETURN_IF_ERROR(CheckLine("writer", rule.writer(), limits::kLabelBytes));
  if (rule.switches().empty() ||
      std::cmp_greater(rule.switches_size(), limits::kDebugSwitches)) {
    return BadInput("a rule needs 1 to ", limits::kDebugSwitches, " switches");
  }
  for (const std::string& each : rule.switches())
    RETURN_IF_ERROR(CheckSwitch(each));
  return absl::OkStatus();
}

bool FitsPattern(const std::string& pattern, const std::string& text) {
  return pattern.empty() || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace

absl::StatusOr<v1::DebugRule> DebugRules::Draft(
    const Caller& caller, const v1::AddDebugRuleRequest& request,
    absl::Time now) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_ADMIN));
  v1::DebugRule rule = request.rule();
  rule.DiscardUnknownFields();
  RETURN_IF_ERROR(CheckRule(rule));
  rule.set_writer(caller.Signed(rule.writer()));
  ASSIGN_OR_RETURN(*rule.mutable_arch(), CanonicalArchIfAny(rule.arch()));
  if (request.lifetime_seconds() == 0 ||
      request.lifetime_seconds() > limits::kDebugRuleSeconds) {
    return BadInput("a rule lasts from a second to a week");
  }
  rule.set_expiry_unix_seconds(absl::ToUnixSeconds(now) +
                               request.lifetime_seconds());
  return rule;
}

absl::StatusOr<v1::DebugRule> DebugRules::Add(
    const Caller& caller, const v1::AddDebugRuleRequest& request,
    absl::Time now) {
  ASSIGN_OR_RETURN(const v1::DebugRule rule, Draft(caller, request, now));
  RETURN_IF_ERROR(Edit(caller, now, [&](v1::DebugRules& rules) {
    Extract(rules,
            [&](const v1::DebugRule& each) { return each.id() == rule.id(); });
    *rules.add_rules() = rule;
    return std::cmp_less_equal(rules.rules_size(), limits::kDebugRules)
               ? absl::OkStatus()
               : BadInput("a namespace may have ", limits::kDebugRules,
                          " debug rules at most");
  }));
  return rule;
}

absl::StatusOr<v1::DebugRules> DebugRules::Remove(
    const Caller& caller, const v1::RemoveDebugRulesRequest& request,
    absl::Time now) {
  v1::DebugRules removed;
  RETURN_IF_ERROR(Edit(caller, now, [&](v1::DebugRules& rules) {
    removed = Extract(rules, [&](const v1::DebugRule& rule) {
      return request.id().empty() || rule.id() == request.id();
    });
    return request.id().empty() || !removed.rules().empty()
               ? absl::OkStatus()
               : absl::NotFoundError("there is no debug rule " +
                                     Quoted(request.id()));
  }));
  return removed;
}

absl::StatusOr<v1::DebugRules> DebugRules::List(
    const Caller& caller, const v1::ListDebugRulesRequest& request,
    absl::Time now) const {
  ASSIGN_OR_RETURN(v1::DebugRules rules, ReadActiveRules(engine_, caller, now));
  if (!request.has_client() || rules.rules().empty()) return rules;
  const v1::ListDebugRulesRequest::Client& client = request.client();
  RETURN_IF_ERROR(CheckLine("host", client.host(), limits::kLabelBytes));
  RETURN_IF_ERROR(CheckLine("kernel", client.kernel(), limits::kKernelBytes));
  ASSIGN_OR_RETURN(const std::string arch, CanonicalArchIfAny(client.arch()));
  return Extract(rules, [&](const v1::DebugRule& rule) {
    return (rule.arch().empty() || rule.arch() == arch) &&
           FitsPattern(rule.host(), client.host()) &&
           (!client.has_kernel() ||
            FitsPattern(rule.kernel(), client.kernel()));
  });
}

absl::Status DebugRules::Edit(
    const Caller& caller, absl::Time now,
    absl::FunctionRef<absl::Status(v1::DebugRules&)> edit) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_ADMIN));
  const std::string key = TablePrefix(Table::kDebugRules, caller.name_space);
  return engine_.Transact({key}, [&](const Reader& reader, Batch& batch) {
    ASSIGN_OR_RETURN(v1::DebugRules rules,
                     ReadActiveRules(reader, caller, now));
    RETURN_IF_ERROR(edit(rules));
    batch.Put(Space::kRecords, key, rules.SerializeAsString());
    return absl::OkStatus();
  });
}

}  // namespace tunebank
