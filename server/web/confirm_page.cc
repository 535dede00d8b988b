// Every change that the pages can make goes through this one.

#include <algorithm>
#include <functional>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/debug_switches.h"
#include "proto/describe.h"
#include "server/core/explain.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"
#include "util/random.h"

namespace tunebank {
namespace {

constexpr char kWebWriter[] = "web page";

struct Proposal {
  Json effect;       // For confirm.html.
  std::string back;  // Where its outcome can be seen.
  std::function<absl::Status(const std::string& reason)> carry_out;
};

absl::StatusOr<std::string> ConfigOf(const PageRequest& request,
                                     const v1::Entry& entry) {
  auto tried = TriedConfigs(entry.history());
  tried.Add()->set_config(entry.winner().measurement().config());
  for (const v1::Candidate& each : tried) {
    if (!each.config().empty() && UrlHash(each.config()) == request["config"])
      return each.config();
  }
  return absl::NotFoundError("the entry no longer has that config");
}

// Pins or revokes one config of one entry. Returns the entry's link.
absl::StatusOr<std::string> ReadConfigAct(const PageRequest& request,
                                          v1::Act& act) {
  ASSIGN_OR_RETURN(const v1::GetEntriesResponse found, EntriesOf(request));
  const v1::Entry& entry = found.entries(0);
  ASSIGN_OR_RETURN(const std::string config, ConfigOf(request, entry));
  if (request["do"] == "pin") {
    *act.mutable_pin()->mutable_key() = entry.key();
    *act.mutable_pin()->mutable_environment() = entry.environment();
    act.mutable_pin()->set_config(config);
  } else {
    act.mutable_revocation()->set_config(config);
    v1::EntryFilter& filter = *act.mutable_revocation()->mutable_filter();
    filter.set_producer(entry.key().producer());
    filter.set_kernel(entry.key().kernel());
    filter.set_signature(entry.key().signature());
    filter.set_arch(entry.key().arch());
    filter.set_device(entry.environment().device());
    filter.set_compute_units(entry.environment().compute_units());
    *filter.mutable_facts() = entry.environment().facts();
    filter.set_exact(true);
  }
  return EntryLink(entry.key(), entry.environment());
}

// Returns where its outcome can be seen.
absl::StatusOr<std::string> ReadAct(const PageRequest& request, v1::Act& act) {
  const std::string action = request["do"];
  if (action == "undo") {
    ASSIGN_OR_RETURN(const uint64_t id, request.Number("act"));
    act.set_undo(id);
    ASSIGN_OR_RETURN(const v1::Act undone,
                     request.bank.acts.Get(request.caller, id));
    return undone.has_pin()
               ? EntryLink(undone.pin().key(), undone.pin().environment())
               : "/log";
  }
  if (action == "pin" || (action == "revoke" && request["bundle"].empty()))
    return ReadConfigAct(request, act);
  if (action != "revoke" && action != "rollback")
    return BadInput(Quoted(action), " is not an action");
  ASSIGN_OR_RETURN(v1::BundleRef ref, ParseBundleRef(request["bundle"]));
  RETURN_IF_ERROR(ResolveTag(*request.bank.engine, request.caller, ref));
  if (action == "revoke") {
    *act.mutable_revocation()->mutable_bundle() = ref;
  } else {
    act.mutable_rollback()->set_bundle(ref.name());
    act.mutable_rollback()->set_to_version(ref.version());
  }
  return BundleLink(ref.name(), ref.version());
}

Json WinnerChangeView(const v1::WinnerChange& change) {
  Json view = KeyView(change.key(), change.environment());
  view.update(ChangeSides(change.before(), change.after()));
  return view;
}

absl::StatusOr<Proposal> ProposeAct(const PageRequest& request) {
  v1::PerformActRequest query;
  ASSIGN_OR_RETURN(const std::string back,
                   ReadAct(request, *query.mutable_act()));
  query.mutable_act()->set_writer(kWebWriter);
  query.set_dry_run(true);
  ASSIGN_OR_RETURN(const v1::PerformActResponse effect,
                   request.bank.acts.Perform(request.caller, query));
  const v1::Act& act = effect.act();
  query.set_dry_run(false);
  std::string what = DescribeAct(act);
  if (act.has_undo()) {
    ASSIGN_OR_RETURN(const v1::Act undone,
                     request.bank.acts.Get(request.caller, act.undo()));
    absl::StrAppend(
        &what, ", which was to ", DescribeAct(undone),
        undone.has_pin() ? ". An older pin, if there is one, holds again" : "");
  }
  return Proposal{
      {{"what", what},
       {"digest", effect.changes_digest()},
       {"detail", absl::StrCat("It touches ",
                               FormatCount(act.entries(), "entry", "entries"),
                               " and changes ",
                               FormatCount(act.winners_changed(), "winner"),
                               ", at once, for every client.")},
       {"is_act", true},
       {"rows", ViewsOf(effect.changes(), WinnerChangeView)},
       {"incomplete",
        std::cmp_greater(act.winners_changed(), effect.changes_size())}},
      back,
      [&request, query](const std::string& reason) mutable {
        query.mutable_act()->set_reason(reason);
        return request.bank.acts.Perform(request.caller, query).status();
      }};
}

std::string DescribeRule(const v1::DebugRule& rule) {
  const auto part = [](const std::string& name, const std::string& value) {
    return value.empty() ? "any " + name : name + " " + Quoted(value);
  };
  return absl::StrCat(
      absl::StrJoin(rule.switches(), ", "), " for ", part("arch", rule.arch()),
      ", ", part("host", rule.host()), " and ", part("kernel", rule.kernel()));
}

absl::StatusOr<Proposal> ProposeRule(const PageRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<std::string> switches,
                   ParseSwitches({request["switches"]}));
  ASSIGN_OR_RETURN(const absl::Duration lifetime,
                   ParseLifetime(request["for"]));
  v1::AddDebugRuleRequest query;
  query.set_lifetime_seconds(
      std::min<int64_t>(UINT32_MAX, absl::ToInt64Seconds(lifetime)));
  v1::DebugRule& rule = *query.mutable_rule();
  rule.set_id(RandomHex(4));
  rule.set_arch(request["arch"]);
  rule.set_host(request["host"]);
  rule.set_kernel(request["kernel"]);
  rule.set_writer(kWebWriter);
  *rule.mutable_switches() = {switches.begin(), switches.end()};
  RETURN_IF_ERROR(
      DebugRules::Draft(request.caller, query, absl::Now()).status());
  Variables variables;
  for (const std::string& each : switches)
    RETURN_IF_ERROR(ApplySwitch(each, variables));
  const std::string distortion = FindDistortion(variables);
  return Proposal{
      {{"what", "switch on " + DescribeRule(rule)},
       {"detail",
        absl::StrCat(
            "For ", absl::FormatDuration(lifetime),
            ", the clients that match set ",
            absl::StrJoin(variables, ", ", absl::PairFormatter("=")), ".",
            distortion.empty() ? ""
                               : " That slows kernels down, so what they "
                                 "measure meanwhile will not win.")}},
      "/debug",
      [&request, query](const std::string& /*reason*/) {
        return request.bank.debug_rules.Add(request.caller, query, absl::Now())
            .status();
      }};
}

absl::StatusOr<Proposal> ProposeEndingRule(const PageRequest& request) {
  ASSIGN_OR_RETURN(
      const v1::DebugRules rules,
      request.bank.debug_rules.List(request.caller, {}, absl::Now()));
  for (const v1::DebugRule& rule : rules.rules()) {
    if (rule.id() != request["id"]) continue;
    v1::RemoveDebugRulesRequest query;
    query.set_id(rule.id());
    return Proposal{
        {{"what", "switch off " + DescribeRule(rule)},
         {"detail", "Commands that are running keep their switches."}},
        "/debug",
        [&request, query](const std::string& /*reason*/) {
          return request.bank.debug_rules
              .Remove(request.caller, query, absl::Now())
              .status();
        }};
  }
  return absl::NotFoundError("there is no such rule");
}

}  // namespace

PageResult ConfirmPage(const PageRequest& request) {
  RETURN_IF_ERROR(request.caller.Check(v1::ROLE_ADMIN));
  ASSIGN_OR_RETURN(Proposal proposal,
                   request["do"] == "debug-on"    ? ProposeRule(request)
                   : request["do"] == "debug-off" ? ProposeEndingRule(request)
                                                  : ProposeAct(request));
  // It is done only if it would still do what the person has read.
  const std::string expected = UrlHash(JsonText(proposal.effect));
  if (request.http.is_post && request.http.Field("expect") == expected) {
    RETURN_IF_ERROR(proposal.carry_out(request.http.Field("reason")));
    return RedirectTo(proposal.back);
  }
  Json& values = proposal.effect;
  values.update({{"expect", expected},
                 {"back", proposal.back},
                 {"action", request.With({})},
                 {"outdated", request.http.is_post}});
  HttpResponse response =
      request.WantsJson()
          ? JsonResponse(values)
          : request.Render("confirm", "Confirm", std::move(values));
  if (request.http.is_post) response.status = 409;
  return response;
}

}  // namespace tunebank
