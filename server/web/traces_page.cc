// The list of traces, the search across them, and the comparison of two.

#include <algorithm>
#include <vector>

#include "absl/time/clock.h"
#include "server/core/trace_diff.h"
#include "server/core/trace_search.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"

namespace tunebank {
namespace {

constexpr uint32_t kTracesPerPage = 50;
constexpr uint64_t kShownMatches = 200;
constexpr int64_t kShownDiffBytes = 500'000;
constexpr absl::Duration kSearchTime = absl::Seconds(10);

absl::StatusOr<v1::TraceFilter> TraceFilterOf(const PageRequest& request) {
  v1::TraceFilter filter;
  filter.set_kernel(request["kernel"]);
  filter.set_arch(request["arch"]);
  if (!request["bundle"].empty()) {
    ASSIGN_OR_RETURN(*filter.mutable_bundle(),
                     ParseBundleRef(request["bundle"]));
  }
  ASSIGN_OR_RETURN(const v1::FindingKind finding,
                   request.Choice("finding", kFindingKinds));
  filter.set_finding(finding);
  return filter;
}

struct TraceMatches {
  std::vector<v1::TraceLines> by_trace;
  bool complete = true;
};

absl::StatusOr<TraceMatches> SearchAll(const PageRequest& request,
                                       const v1::TraceFilter& filter) {
  v1::SearchTracesRequest query;
  query.set_pattern(request["q"]);
  query.set_regex(!request["regex"].empty());
  query.set_ignore_case(request["case"].empty());
  *query.mutable_filter() = filter;
  query.set_limit(kShownMatches);
  const absl::Time deadline = absl::Now() + kSearchTime;
  TraceMatches matches;
  uint64_t count = 0;
  const absl::Status status = SearchTraces(
      *request.bank.engine, request.caller, query,
      [&](const v1::TraceLines& some) {
        if (some.has_trace()) matches.by_trace.emplace_back();
        if (!some.lines().empty()) matches.by_trace.back().MergeFrom(some);
        count += some.lines_size();
        matches.complete = count < kShownMatches && absl::Now() < deadline;
        return matches.complete ? absl::OkStatus() : absl::CancelledError();
      });
  if (matches.complete) RETURN_IF_ERROR(status);
  return matches;
}

// A long line is cut to what is near its match.
Json ExcerptView(const v1::TraceLine& line, const std::string& sought) {
  constexpr size_t kNearBytes = 160;
  Json view = LineView(line, sought);
  if (!view.contains("match")) {
    view["before"] = Abbreviated(WithoutColours(line.text()), 4 * kNearBytes);
    return view;
  }
  const std::string before = view["before"];
  size_t start = before.size() - std::min(before.size(), kNearBytes);
  while (!IsUtf8(before.substr(start))) ++start;
  view["before"] = (start == 0 ? "" : "...") + before.substr(start);
  view["after"] = Abbreviated(view["after"].get<std::string>(), kNearBytes);
  return view;
}

// Shows rows while `budget`, in bytes, lasts.
Json ChangeView(const v1::TraceDiff::Change& change, int64_t& budget) {
  uint64_t hidden = change.old_count() + change.new_count();
  const auto side = [&](const auto& lines, int index, uint64_t first) {
    if (index >= lines.size()) return Json();
    const std::string text = PrintableLogLine(lines[index]);
    budget -= std::ssize(text);
    --hidden;
    return Json{{"n", first + index}, {"text", text}};
  };
  Json rows = Json::array();
  for (int i = 0;
       i < std::max(change.removed_size(), change.added_size()) && budget > 0;
       ++i)
    rows.push_back({{"left", side(change.removed(), i, change.old_line())},
                    {"right", side(change.added(), i, change.new_line())}});
  return {{"rows", rows},
          {"hidden", hidden == 0 ? "" : FormatCount(hidden, "more line")}};
}

}  // namespace

PageResult TracesPage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::TraceFilter filter, TraceFilterOf(request));
  Json values = {{"finding_options", Options(kFindingKinds, filter.finding())}};
  if (request["q"].empty()) {
    v1::ListTracesRequest query;
    *query.mutable_filter() = filter;
    *query.mutable_page() = request.Page(kTracesPerPage);
    ASSIGN_OR_RETURN(const v1::ListTracesResponse page,
                     request.bank.traces.List(request.caller, query));
    if (request.WantsJson())
      return JsonResponse({{"traces", ToJsonArray(page.traces())},
                           {"next_page", page.next_page_token()}});
    values["traces"] = ViewsOf(page.traces(), TraceView);
    values["pager"] =
        request.Pager(page.next_page_token(), !page.traces().empty());
    return request.Render("traces", "Traces", std::move(values));
  }
  ASSIGN_OR_RETURN(const TraceMatches matches, SearchAll(request, filter));
  if (request.WantsJson()) {
    const auto with_lines = [](const v1::TraceLines& each) {
      return Json{{"trace", ToJson(each.trace())},
                  {"lines", ToJsonArray(each.lines())}};
    };
    return JsonResponse({{"matches", ViewsOf(matches.by_trace, with_lines)},
                         {"complete", matches.complete}});
  }
  const std::string sought = request["regex"].empty() ? request["q"] : "";
  values["matches"] =
      ViewsOf(matches.by_trace, [&](const v1::TraceLines& each) {
        Json view = TraceView(each.trace());
        view["base"] = TraceLink(each.trace().id(), 0, {{"q", sought}});
        view["lines"] = ViewsOf(each.lines(), [&](const v1::TraceLine& line) {
          return ExcerptView(line, sought);
        });
        return view;
      });
  values["incomplete"] = !matches.complete;
  values["pager"] =
      request.Pager("", !matches.by_trace.empty() || !matches.complete);
  return request.Render("traces", "Traces", std::move(values));
}

PageResult TraceDiffPage(const PageRequest& request) {
  v1::DiffTracesRequest query;
  query.set_old_id(request["old"]);
  query.set_new_id(request["new"]);
  ASSIGN_OR_RETURN(const v1::TraceInfo before,
                   request.bank.traces.GetInfo(request.caller, query.old_id()));
  ASSIGN_OR_RETURN(const v1::TraceInfo after,
                   request.bank.traces.GetInfo(request.caller, query.new_id()));
  ASSIGN_OR_RETURN(const v1::TraceDiff diff,
                   DiffTraces(*request.bank.engine, request.caller, query));
  if (request.WantsJson()) return JsonResponse(ToJson(diff));
  Json changes = Json::array();
  int64_t budget = kShownDiffBytes;
  for (const v1::TraceDiff::Change& change : diff.changes()) {
    if (budget > 0) changes.push_back(ChangeView(change, budget));
  }
  return request.Render(
      "trace_diff", "Two traces compared",
      {{"old", TraceView(before)},
       {"new", TraceView(after)},
       {"summary", absl::StrCat(FormatCount(diff.change_count(), "change"),
                                ": ", FormatCount(diff.removed_lines(), "line"),
                                " removed, ", diff.added_lines(), " added")},
       {"incomplete", std::cmp_greater(diff.change_count(), changes.size())},
       {"changes", changes}});
}

}  // namespace tunebank
