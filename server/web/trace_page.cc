// The trace viewer, and a trace's download.

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/core/trace_events.h"
#include "server/core/trace_search.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"
#include "util/url.h"

namespace tunebank {
namespace {

constexpr uint64_t kLinesPerPage = 500;
constexpr uint64_t kLinesBeforeTarget = 100;
// More than those lines can take.
constexpr size_t kBytesPerPage = 512 * limits::kKiB;
// A filter reads this many lines at a time, until it has taken this long.
constexpr uint64_t kLinesPerSlice = 20'000;
constexpr absl::Duration kFilterTime = absl::Seconds(1);
constexpr ptrdiff_t kShortestFold = 8;
constexpr v1::Severity kSeverityChoices[] = {
    v1::SEVERITY_DEBUG, v1::SEVERITY_INFO, v1::SEVERITY_WARNING,
    v1::SEVERITY_ERROR, v1::SEVERITY_FATAL};

// The lines that a page shows, and the first that it has not looked at.
struct TraceWindow {
  std::vector<v1::TraceLine> lines;
  uint64_t next = 0;
};

absl::StatusOr<TraceWindow> ReadWindow(const PageRequest& request,
                                       v1::ReadEventsRequest query,
                                       uint64_t first, uint64_t line_count) {
  const bool is_filtered =
      query.severity() != v1::SEVERITY_NONE || !query.fields().empty();
  const absl::Time deadline = absl::Now() + kFilterTime;
  TraceWindow window = {.next = first};
  size_t bytes = 0;
  const auto is_full = [&] {
    return window.lines.size() == kLinesPerPage || bytes >= kBytesPerPage;
  };
  while (window.next <= line_count && !is_full() && absl::Now() < deadline) {
    query.set_skip(window.next - 1);
    query.set_count(std::min(is_filtered ? kLinesPerSlice : kLinesPerPage,
                             line_count - query.skip()));
    const absl::Status status = ReadEvents(
        *request.bank.engine, request.caller, query,
        [&](const v1::TraceLines& some) {
          for (const v1::TraceLine& line : some.lines()) {
            if (is_full()) break;
            window.lines.push_back(line);
            bytes += line.text().size();
          }
          return is_full() ? absl::CancelledError() : absl::OkStatus();
        });
    if (!is_full()) RETURN_IF_ERROR(status);
    window.next = is_full() ? window.lines.back().number() + 1
                            : window.next + query.count();
  }
  return window;
}

// The nearest line after `from`, or before it, that has `q`; or 0.
absl::StatusOr<uint64_t> FindMatch(const PageRequest& request, uint64_t from,
                                   bool backwards) {
  v1::SearchTracesRequest query;
  query.set_pattern(request["q"]);
  query.set_ignore_case(true);
  query.mutable_filter()->set_id(request["id"]);
  uint64_t found = 0;
  const auto search = [&] {
    return SearchTraces(*request.bank.engine, request.caller, query,
                        [&](const v1::TraceLines& some) {
                          if (!some.lines().empty())
                            found = some.lines().rbegin()->number();
                          return absl::OkStatus();
                        });
  };
  if (!backwards) {
    query.set_skip(from);
    query.set_limit(1);
    RETURN_IF_ERROR(search());
    return found;
  }
  for (uint64_t end = std::max<uint64_t>(from, 1) - 1, span = kLinesPerPage;
       end != 0 && found == 0; end = query.skip(), span *= 4) {
    query.set_count(std::min(span, end));
    query.set_skip(end - query.count());
    RETURN_IF_ERROR(search());
  }
  return found;
}

// What the line is part of, if that is bulky: "payload" or "IR".
absl::string_view BulkOf(const v1::TraceLine& line) {
  const v1::Event& event = line.event();
  if (event.type() == "payload") return "payload";
  return event.source() == "nvfuser" &&
                 event.severity() == v1::SEVERITY_DEBUG &&
                 event.type() != "parameter"
             ? "IR"
             : "";
}

Json EventLineView(const v1::TraceLine& line, uint64_t target,
                   absl::string_view sought) {
  Json view = LineView(line, sought);
  if (line.event().severity() != v1::SEVERITY_NONE)
    view["level"] = NameOf(line.event().severity());
  if (line.number() == target) view["marked"] = true;
  for (const v1::Event::Field& field : line.event().fields()) {
    // A tensor's last name is its shortest, which all its lines have.
    if (field.name() == "val" &&
        (!view.contains("val") || field.text().starts_with('T')))
      view["val"] = field.text();
  }
  return view;
}

// Runs of lines, of which the long bulky ones are folded.
Json BlocksOf(const std::vector<v1::TraceLine>& lines, uint64_t target,
              const std::string& sought, bool may_fold) {
  Json blocks = Json::array();
  for (auto first = lines.begin(); first != lines.end();) {
    const absl::string_view bulk = BulkOf(*first);
    const auto end =
        std::find_if(first, lines.end(), [&](const v1::TraceLine& line) {
          return BulkOf(line) != bulk && !line.text().empty();
        });
    const uint64_t last = (end - 1)->number();
    Json& block = blocks.emplace_back(
        Json{{"lines", ViewsOf(absl::MakeConstSpan(&*first, end - first),
                               [&](const v1::TraceLine& line) {
                                 return EventLineView(line, target, sought);
                               })}});
    if (may_fold && !bulk.empty() && end - first >= kShortestFold) {
      block["fold"] = absl::StrCat(end - first, " lines of ", bulk);
      block["open"] = first->number() <= target && target <= last;
    }
    first = end;
  }
  return blocks;
}

// Recent traces of the same key, or else of anything.
absl::StatusOr<Json> TracesToCompare(const PageRequest& request,
                                     const v1::TraceInfo& trace) {
  v1::ListTracesRequest query;
  query.mutable_page()->set_size(30);
  if (trace.has_key()) *query.mutable_key() = trace.key();
  ASSIGN_OR_RETURN(const v1::ListTracesResponse listed,
                   request.bank.traces.List(request.caller, query));
  Json others = Json::array();
  for (const v1::TraceInfo& other : listed.traces()) {
    if (other.id() != trace.id())
      others.push_back({{"id", other.id()},
                        {"name", Abbreviated(other.name(), 40)},
                        {"date", ShownDate(other.unix_seconds())}});
  }
  return others;
}

Json NavigationOf(const PageRequest& request, const v1::TraceInfo& trace,
                  uint64_t first, const TraceWindow& window, bool is_filtered) {
  const auto from = [&](bool shown, uint64_t line) {
    return shown
               ? request.With(
                     {{"from", absl::StrCat(line)}, {"line", ""}, {"find", ""}})
               : "";
  };
  const bool more = window.next <= trace.line_count();
  return {{"start", from(first > 1, 1)},
          {"earlier", from(first > 1 && !is_filtered,
                           first - std::min(first - 1, kLinesPerPage))},
          {"later", from(more, window.next)},
          {"end", from(more && !is_filtered,
                       trace.line_count() -
                           std::min(trace.line_count(), kLinesPerPage) + 1)},
          {"searching", more && window.lines.empty()},
          {"nothing", !more && window.lines.empty() && is_filtered},
          {"tail", from(trace.state() == v1::TRACE_LIVE, window.next)},
          {"at_end", !more}};
}

}  // namespace

PageResult TracePage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::TraceInfo trace,
                   request.bank.traces.GetInfo(request.caller, request["id"]));
  const bool has_text = trace.state() != v1::TRACE_EXPIRED;
  ASSIGN_OR_RETURN(uint64_t target, request.Number("line"));
  target = std::min(target, trace.line_count());
  const bool finds = !request["find"].empty() && !request["q"].empty();
  if (finds) {
    ASSIGN_OR_RETURN(const uint64_t found,
                     FindMatch(request, target, request["find"] == "previous"));
    if (found != 0)
      return RedirectTo(
          TraceLink(trace.id(), found,
                    {{"q", request["q"]}, {"format", request["format"]}}));
  }
  v1::ReadEventsRequest query;
  query.set_id(trace.id());
  ASSIGN_OR_RETURN(const v1::Severity severity,
                   request.Choice("severity", kSeverityChoices));
  query.set_severity(severity);
  if (!request["val"].empty())
    (*query.mutable_fields())["val"] = request["val"];
  const bool is_filtered =
      severity != v1::SEVERITY_NONE || !query.fields().empty();
  const uint64_t focus =
      target != 0 || is_filtered || trace.state() != v1::TRACE_LIVE
          ? target
          : trace.line_count();
  ASSIGN_OR_RETURN(
      uint64_t first,
      request.Number("from", focus - std::min(focus, kLinesBeforeTarget)));
  first = std::clamp<uint64_t>(first, 1, trace.line_count() + 1);
  ASSIGN_OR_RETURN(
      const TraceWindow window,
      ReadWindow(request, query, first, has_text ? trace.line_count() : 0));
  if (request.WantsJson()) {
    return JsonResponse({{"trace", ToJson(trace)},
                         {"findings", ToJsonArray(trace.findings())},
                         {"lines", ToJsonArray(window.lines)},
                         {"next_line", window.next}});
  }

  Json values = TraceView(trace);
  ASSIGN_OR_RETURN(values["others"], TracesToCompare(request, trace));
  values.update(
      {{"id", trace.id()},
       {"size", FormatBytes(trace.size_bytes())},
       {"writer", trace.writer()},
       {"switches", trace.switches()},
       {"masked", trace.masked_secrets() == 0
                      ? ""
                      : FormatCount(trace.masked_secrets(), "secret")},
       {"findings", ViewsOf(trace.findings(),
                            [&](const v1::Finding& each) {
                              return FindingView(trace.id(), each);
                            })},
       {"severity_options", Options(kSeverityChoices, severity)},
       {"position", target != 0 ? target : first - 1},
       {"no_match", finds},
       {"has_text", has_text},
       {"go", NavigationOf(request, trace, first, window, is_filtered)},
       {"blocks", BlocksOf(window.lines, target, request["q"], !is_filtered)}});
  return request.Render("trace", trace.name(), std::move(values));
}

PageResult TraceDownload(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::TraceInfo trace,
                   request.bank.traces.GetInfo(request.caller, request["id"]));
  if (trace.state() == v1::TRACE_EXPIRED)
    return absl::NotFoundError("the trace has expired");
  v1::ReadTraceRequest range;
  range.set_id(trace.id());
  range.mutable_bytes()->set_count(4 * limits::kPieceBytes);
  return HttpResponse{
      .content_type = "application/octet-stream",
      .headers = {{"Content-Disposition", "attachment; filename*=UTF-8''" +
                                              PercentEncode(trace.name())}},
      .next_piece = [&traces = request.bank.traces, caller = request.caller,
                     range]() mutable -> absl::StatusOr<std::string> {
        std::string piece;
        RETURN_IF_ERROR(
            traces.Read(caller, range, [&](absl::string_view bytes) {
              absl::StrAppend(&piece, bytes);
              return absl::OkStatus();
            }));
        range.mutable_bytes()->set_skip(range.bytes().skip() + piece.size());
        return piece;
      }};
}

}  // namespace tunebank
