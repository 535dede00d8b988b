// The wanted list, the debug rules and the log of acts.

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/debug_switches.h"
#include "proto/describe.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"
#include "util/url.h"

namespace tunebank {
namespace {

constexpr int kShownWanted = 200;
constexpr uint32_t kActsPerPage = 50;

Json RuleView(const v1::DebugRule& rule) {
  return {{"off", FormatUrlTarget(
                      {"/confirm", {{"do", "debug-off"}, {"id", rule.id()}}})},
          {"switches", absl::StrJoin(rule.switches(), ", ")},
          {"arch", rule.arch()},
          {"host", rule.host()},
          {"kernel", rule.kernel()},
          {"writer", rule.writer()},
          {"until", ShownDate(rule.expiry_unix_seconds())}};
}

Json ActView(const v1::Act& act) {
  return {{"id", act.id()},
          {"date", ShownDate(act.unix_seconds())},
          {"writer", act.writer()},
          {"what", Abbreviated(DescribeAct(act), 400)},
          {"reason", act.reason()},
          {"winners", ShownNumber(act.winners_changed())},
          {"undone", act.undone_by() != 0},
          {"undoable", act.undone_by() == 0 && !act.has_deletion() &&
                           !act.has_undo() && !act.has_tagging()}};
}

}  // namespace

PageResult WantedPage(const PageRequest& request) {
  v1::ListWantedRequest query;
  *query.mutable_filter() = EntryFilterOf(request);
  query.set_limit(kShownWanted + 1);
  if (!request["like"].empty()) {
    if (request["arch"].empty())
      return BadInput("choose the arch that may lack results");
    query.mutable_covered_by()->set_arch(request["like"]);
  }
  v1::WantedList found;
  RETURN_IF_ERROR(
      request.bank.wanted.List(request.caller, query, MergeInto(found)));
  const bool incomplete = found.wanted_size() > kShownWanted;
  if (incomplete) found.mutable_wanted()->RemoveLast();
  if (request.WantsJson())
    return JsonResponse(
        {{"wanted", ToJsonArray(found.wanted())}, {"complete", !incomplete}});
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   request.bank.usage.GetStats(request.caller));
  std::string command = "tunebank wanted --format=jsonl";
  for (const char* name : {"producer", "kernel", "arch", "device", "like"}) {
    if (!request[name].empty())
      absl::StrAppend(&command, " --", name, "=",
                      ShellWord(Printable(request[name])));
  }
  return request.Render(
      "wanted", "Wanted",
      {{"like_options", Options(ArchsOf(stats), request["like"])},
       {"wanted", ViewsOf(found.wanted(), WantedView)},
       {"incomplete", incomplete},
       {"command", command}});
}

PageResult DebugPage(const PageRequest& request) {
  ASSIGN_OR_RETURN(
      const v1::DebugRules found,
      request.bank.debug_rules.List(request.caller, {}, absl::Now()));
  if (request.WantsJson())
    return JsonResponse({{"rules", ToJsonArray(found.rules())}});
  return request.Render("debug", "Debug rules",
                        {{"rules", ViewsOf(found.rules(), RuleView)},
                         {"switch_names", SwitchNames()}});
}

PageResult LogPage(const PageRequest& request) {
  v1::ListActsRequest query;
  *query.mutable_page() = request.Page(kActsPerPage);
  ASSIGN_OR_RETURN(const v1::ListActsResponse page,
                   request.bank.acts.List(request.caller, query));
  if (request.WantsJson())
    return JsonResponse({{"acts", ToJsonArray(page.acts())},
                         {"next_page", page.next_page_token()}});
  return request.Render(
      "log", "Log",
      {{"acts", ViewsOf(page.acts(), ActView)},
       {"pager", request.Pager(page.next_page_token(), !page.acts().empty())}});
}

}  // namespace tunebank
