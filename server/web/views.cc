#include "server/web/views.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "proto/describe.h"
#include "server/web/links.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kShownNameBytes = 100;

}  // namespace

std::string ShownDate(int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromUnixSeconds(unix_seconds),
                          absl::UTCTimeZone());
}

std::string ShownNumber(uint64_t number) {
  std::string text = absl::StrCat(number);
  for (size_t end = text.size(); end > 3; end -= 3)
    text.insert(end - 3, 1, ',');
  return text;
}

std::string ShownTime(double time_us) {
  if (time_us == 0 || time_us >= 1000) return FormatMicros(std::round(time_us));
  return absl::StrFormat("%.4g us", time_us);
}

std::string ShownFields(absl::string_view text, size_t bytes) {
  return absl::StrReplaceAll(Abbreviated(text, bytes),
                             {{", ", ", "}, {",", ", "}});
}

std::string BarWidth(double value, double greatest) {
  return absl::StrFormat("%.1f%%",
                         value > 0 ? std::max(0.5, 100 * value / greatest) : 0);
}

Json KeyView(const v1::Key& key, const v1::Environment& environment) {
  return {{"link", EntryLink(key, environment)},
          {"kernel_link", KernelLinkOf(key)},
          {"producer", key.producer()},
          {"kernel", Abbreviated(key.kernel(), kShownNameBytes)},
          {"signature", ShownFields(key.signature())},
          {"arch", key.arch()},
          {"environment", Abbreviated(Describe(environment), kShownNameBytes)}};
}

Json EntryView(const v1::Entry& entry) {
  Json view = KeyView(entry.key(), entry.environment());
  const v1::Measurement& winner = entry.winner().measurement();
  view["time"] = entry.has_winner() ? ShownTime(winner.time_us()) : "no winner";
  view["config"] = ShownFields(winner.config(), 110);
  view["pinned"] = entry.winner().pinned_by() != 0;
  view["finding"] =
      entry.has_finding()
          ? FindingView(entry.finding().trace_id(), entry.finding())
          : Json();
  return view;
}

Json WantedView(const v1::Wanted& wanted) {
  Json view = KeyView(wanted.key(), wanted.environment());
  view["link"] = WhyLink(wanted.key(), wanted.environment());
  view["misses"] = ShownNumber(wanted.misses());
  view["date"] =
      wanted.misses() == 0 ? "" : ShownDate(wanted.last_miss_unix_seconds());
  return view;
}

Json BundleView(const v1::BundleInfo& bundle) {
  const v1::Counts& counts = bundle.counts();
  return {{"link", BundleLink(bundle.name(), bundle.version())},
          {"name", FormatBundleRef(bundle.name(), bundle.version())},
          {"state", bundle.deleted_by() != 0      ? "deleted"
                    : bundle.revoked_by().empty() ? ""
                                                  : "withdrawn"},
          {"writer", Abbreviated(bundle.writer(), kShownNameBytes)},
          {"date", ShownDate(bundle.unix_seconds())},
          {"rows", ShownNumber(counts.read())},
          {"added", ShownNumber(counts.added())},
          {"replaced", ShownNumber(counts.replaced())},
          {"size", FormatBytes(bundle.size_bytes())}};
}

Json TraceView(const v1::TraceInfo& trace) {
  const auto count_view = [](const v1::TraceInfo::FindingCount& each) {
    return Json{{"kind", NameOf(each.kind())}, {"count", each.count()}};
  };
  return {{"link",
           TraceLink(trace.id(),
                     trace.kernel_lines().empty() ? 0 : trace.kernel_lines(0))},
          {"name", Abbreviated(trace.name(), kShownNameBytes)},
          {"owner", trace.has_key() || !trace.bundle().empty()
                        ? ShownFields(DescribeOwner(trace), 160)
                        : absl::StrJoin(trace.archs(), ", ")},
          {"owner_link",
           trace.has_key() ? EntryLink(trace.key(), trace.environment())
           : trace.bundle().empty()
               ? ""
               : BundleLink(trace.bundle(), trace.bundle_version())},
          {"state",
           trace.state() == v1::TRACE_COMPLETE ? "" : NameOf(trace.state())},
          {"line_count", ShownNumber(trace.line_count())},
          {"counts", ViewsOf(trace.finding_counts(), count_view)},
          {"date", ShownDate(trace.unix_seconds())}};
}

Json FindingView(const std::string& trace_id, const v1::Finding& finding) {
  return {{"link", TraceLink(trace_id, finding.line())},
          {"kind", NameOf(finding.kind())},
          {"summary", Abbreviated(finding.summary(), 300)},
          {"line", finding.line()},
          {"times", finding.count() > 1 ? ShownNumber(finding.count()) : ""},
          {"kernel", Abbreviated(finding.kernel(), kShownNameBytes)},
          {"launch", finding.launch_line() == 0
                         ? ""
                         : TraceLink(trace_id, finding.launch_line())},
          {"archs", absl::StrJoin(finding.archs(), ", ")}};
}

Json ChangeSides(const v1::Measurement& before, const v1::Measurement& after) {
  constexpr size_t kContextBytes = 80;
  const std::string& a = before.config();
  const std::string& b = after.config();
  const size_t same =
      a == b ? 0
             : std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first -
                   a.begin();
  const size_t start = same > 2 * kContextBytes ? same - kContextBytes : 0;
  const auto side = [&](const v1::Measurement& each) {
    return each.config().empty()
               ? Json()
               : Json{{"time", FormatMicros(each.time_us())},
                      {"config",
                       absl::StrCat(start == 0 ? "" : "...",
                                    ShownFields(each.config().substr(start)))}};
  };
  return {{"old", side(before)}, {"new", side(after)}};
}

Json LineView(const v1::TraceLine& line, absl::string_view sought) {
  const std::string text =
      PrintableLogLine(line.text()) + (line.cut() ? " [cut]" : "");
  const size_t at =
      sought.empty()
          ? std::string::npos
          : absl::AsciiStrToLower(text).find(absl::AsciiStrToLower(sought));
  Json view = {{"n", line.number()}, {"before", text.substr(0, at)}};
  if (at != std::string::npos && IsUtf8(sought)) {
    view["match"] = text.substr(at, sought.size());
    view["after"] = text.substr(at + sought.size());
  } else {
    view["before"] = text;
  }
  return view;
}

Json Options(std::set<std::string> names, const std::string& chosen) {
  if (!chosen.empty()) names.insert(chosen);
  return ViewsOf(names, [&](const std::string& name) {
    return Json{{"name", Printable(name)}, {"chosen", name == chosen}};
  });
}

std::set<std::string> ArchsOf(const v1::Stats& stats) {
  std::set<std::string> archs;
  for (const auto& count : stats.entry_counts()) archs.insert(count.arch());
  return archs;
}

std::set<std::string> ProducersOf(const v1::Stats& stats) {
  std::set<std::string> producers;
  for (const auto& count : stats.entry_counts())
    producers.insert(count.producer());
  return producers;
}

}  // namespace tunebank
