#include <set>
#include <string>

#include "absl/strings/str_replace.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "server/web/pages.h"
#include "server/web/templates.h"
#include "util/status_macros.h"
#include "util/text.h"
#include "util/url.h"

namespace tunebank {
namespace {

using kainjow::mustache::data;

Values KeyValues(const v1::Key& key) {
  return {{"producer", key.producer()},
          {"kernel", key.kernel()},
          // With spaces, a long one wraps between its fields.
          {"signature", absl::StrReplaceAll(key.signature(), {{",", ", "}})},
          {"arch", key.arch()}};
}

Values SearchRow(const v1::Entry& entry) {
  const v1::Key& key = entry.key();
  const v1::Measurement& winner = entry.winner().measurement();
  Values row = KeyValues(key);
  row["link"] = FormatUrlTarget({"/entry",
                                 {{"producer", key.producer()},
                                  {"kernel", key.kernel()},
                                  {"signature", key.signature()},
                                  {"arch", key.arch()}}});
  row["environment"] = Describe(entry.environment());
  row["time"] =
      entry.has_winner() ? FormatMicros(winner.time_us()) : "no winner";
  row["config"] = Abbreviated(winner.config(), 160);
  return row;
}

ValueList ArchChoices(const v1::Stats& stats, const std::string& chosen) {
  std::set<std::string> archs;
  if (!chosen.empty()) archs.insert(chosen);
  for (const auto& count : stats.entry_counts()) archs.insert(count.arch());
  ValueList choices;
  for (const std::string& arch : archs) {
    choices.emplace_back(
        Values{{"name", arch}, {"chosen", data(arch == chosen)}});
  }
  return choices;
}

Values SubmissionValues(const v1::Submission& submission) {
  const v1::Measurement& measurement = submission.measurement();
  ValueList candidates;
  for (const v1::Candidate& candidate : measurement.candidates()) {
    candidates.emplace_back(Values{{"config", Printable(candidate.config())},
                                   {"result", DescribeResult(candidate)}});
  }
  return {{"config", Printable(measurement.config())},
          {"result", DescribeResult(measurement)},
          {"notes", measurement.notes()},
          {"source", DescribeSource(submission)},
          {"mode", NameOf(submission.origin().mode())},
          {"writer", submission.origin().writer()},
          {"date", FormatDate(submission.origin().unix_seconds())},
          {"has_candidates", data(!candidates.empty())},
          {"candidates", candidates}};
}

Values EntryValues(const v1::Entry& entry) {
  ValueList history;
  for (const v1::Submission& submission : entry.history()) {
    history.emplace_back(SubmissionValues(submission));
  }
  ValueList traces;
  for (const v1::TraceInfo& trace : entry.traces()) {
    traces.emplace_back(
        Values{{"link", FormatUrlTarget({"/trace", {{"id", trace.id()}}})},
               {"name", trace.name()},
               {"size", FormatCount(trace.line_count(), "line")},
               {"owner", trace.has_key() ? "this entry" : DescribeOwner(trace)},
               {"date", FormatDate(trace.unix_seconds())}});
  }
  const std::string environment = Describe(entry.environment());
  return {{"environment",
           environment.empty() ? "No environment stated" : environment},
          {"winner", entry.has_winner() ? data(SubmissionValues(entry.winner()))
                                        : data(false)},
          {"has_history", data(!history.empty())},
          {"history", history},
          {"traces", traces}};
}

}  // namespace

absl::StatusOr<HttpResponse> SearchPage(const PageRequest& request) {
  const std::string text = request.http.Parameter("q");
  const std::string arch = request.http.Parameter("arch");
  v1::ListEntriesRequest listing;
  listing.mutable_filter()->set_text(text);
  listing.mutable_filter()->set_arch(arch);
  listing.mutable_page()->set_token(request.http.Parameter("page"));
  ASSIGN_OR_RETURN(const v1::ListEntriesResponse page,
                   request.bank.catalog.ListEntries(request.caller, listing));
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   request.bank.usage.GetStats(request.caller));

  ValueList rows;
  for (const v1::Entry& entry : page.entries())
    rows.emplace_back(SearchRow(entry));
  const std::string next = FormatUrlTarget(
      {"/", {{"q", text}, {"arch", arch}, {"page", page.next_page_token()}}});
  return HttpResponse{
      .body = RenderPage(
          "search", "Entries",
          {{"query", text},
           {"archs", ArchChoices(stats, arch)},
           {"total", FormatCount(stats.entries(), "entry", "entries")},
           {"namespace", request.caller.name_space},
           {"store_is_empty", data(stats.entries() == 0)},
           {"has_rows", data(!rows.empty())},
           {"rows", rows},
           {"next",
            page.next_page_token().empty() ? data(false) : data(next)}})};
}

absl::StatusOr<HttpResponse> EntryPage(const PageRequest& request) {
  const HttpRequest& http = request.http;
  v1::GetEntriesRequest query;
  KeyParts{http.Parameter("producer"), http.Parameter("kernel"),
           http.Parameter("signature"), http.Parameter("arch")}
      .ToProto(*query.mutable_key());
  ASSIGN_OR_RETURN(const v1::GetEntriesResponse found,
                   request.bank.catalog.GetEntries(request.caller, query));
  if (found.entries().empty()) {
    return absl::NotFoundError("nothing is stored under this key");
  }
  ValueList entries;
  for (const v1::Entry& entry : found.entries()) {
    entries.emplace_back(EntryValues(entry));
  }
  const v1::Key& key = found.entries(0).key();
  Values values = KeyValues(key);
  values["entries"] = entries;
  return HttpResponse{.body = RenderPage("entry", key.kernel(), values)};
}

}  // namespace tunebank
