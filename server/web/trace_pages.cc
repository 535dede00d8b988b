#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/describe.h"
#include "proto/limits.h"
#include "server/web/pages.h"
#include "server/web/templates.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"
#include "util/url.h"

namespace tunebank {
namespace {

constexpr uint64_t kLinesPerPage = 1000;
using limits::kShownLineBytes;

// Reads a page's lines, and keeps the start of each.
absl::StatusOr<std::vector<std::string>> ReadLines(const PageRequest& request,
                                                   const v1::TraceInfo& trace,
                                                   uint64_t first) {
  v1::ReadTraceRequest range;
  range.set_id(trace.id());
  range.mutable_lines()->set_skip(first - 1);
  range.mutable_lines()->set_count(kLinesPerPage);
  std::vector<std::string> lines(1);
  RETURN_IF_ERROR(request.bank.traces.Read(
      request.caller, range, [&](absl::string_view piece) {
        for (const absl::string_view part : absl::StrSplit(piece, '\n')) {
          // Some more than is shown, so that the cut falls between characters.
          absl::StrAppend(
              &lines.back(),
              part.substr(0, 2 * kShownLineBytes - lines.back().size()));
          lines.emplace_back();
        }
        lines.pop_back();  // The piece's last part has no line feed yet.
        return absl::OkStatus();
      }));
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string ShownLine(absl::string_view line) {
  return Abbreviated(
      absl::StrReplaceAll(absl::StripSuffix(line, "\r"), {{"\t", "    "}}),
      kShownLineBytes);
}

}  // namespace

absl::StatusOr<HttpResponse> TracePage(const PageRequest& request) {
  using kainjow::mustache::data;
  ASSIGN_OR_RETURN(const v1::TraceInfo trace,
                   request.bank.traces.GetInfo(request.caller,
                                               request.http.Parameter("id")));
  uint64_t first = 1;
  if (const std::string from = request.http.Parameter("from");
      !from.empty() && !absl::SimpleAtoi(from, &first)) {
    return BadInput(Quoted(from), " is not a line number");
  }
  first = std::max<uint64_t>(1, std::min(first, trace.line_count()));
  ASSIGN_OR_RETURN(const std::vector<std::string> texts,
                   ReadLines(request, trace, first));

  ValueList lines;
  for (const std::string& text : texts) {
    lines.emplace_back(Values{{"number", absl::StrCat(first + lines.size())},
                              {"text", ShownLine(text)}});
  }
  const auto link_if = [&](bool shown, uint64_t line) {
    return shown ? data(FormatUrlTarget(
                       {"/trace",
                        {{"id", trace.id()}, {"from", absl::StrCat(line)}}}))
                 : data(false);
  };
  const bool more = first + kLinesPerPage <= trace.line_count();
  return HttpResponse{
      .body = RenderPage(
          "trace", trace.name(),
          {{"id", trace.id()},
           {"owner", DescribeOwner(trace)},
           {"size", absl::StrCat(FormatCount(trace.line_count(), "line"), ", ",
                                 FormatBytes(trace.size_bytes()))},
           {"writer", trace.writer()},
           {"date", FormatDate(trace.unix_seconds())},
           {"from", absl::StrCat(first)},
           {"previous",
            link_if(first > 1, first - std::min(first - 1, kLinesPerPage))},
           {"next", link_if(more, first + kLinesPerPage)},
           {"end", link_if(more, trace.line_count() - kLinesPerPage + 1)},
           {"lines", lines}})};
}

absl::StatusOr<HttpResponse> TraceDownload(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::TraceInfo trace,
                   request.bank.traces.GetInfo(request.caller,
                                               request.http.Parameter("id")));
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
