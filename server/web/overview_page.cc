#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/plot.h"
#include "server/web/views.h"

namespace tunebank {
namespace {

constexpr size_t kOverviewRows = 6;
constexpr uint32_t kTracesSearchedForFaults = 5000;

std::string HitRate(uint64_t hits, uint64_t misses) {
  return hits + misses == 0
             ? ""
             : absl::StrFormat("%.1f%%",
                               100.0 * static_cast<double>(hits) /
                                   static_cast<double>(hits + misses));
}

// Over the last 1 to 24 hours, in 60 steps.
Json HitRatePlot(const v1::Stats& stats) {
  if (stats.history().empty()) return {};
  const int64_t end = (absl::ToUnixSeconds(absl::Now()) / 600 + 1) * 600;
  const int64_t span =
      ((end - stats.history(0).unix_seconds()) / 3600 + 1) * 3600;
  const auto clock = [](int64_t time) {
    return ShownDate(time).substr(sizeof("YYYY-MM-DD"));
  };
  PlotAxis x = {"UTC", static_cast<double>(end - span),
                static_cast<double>(end)};
  for (int64_t time = end - span; time <= end; time += span / 6)
    x.ticks.emplace_back(time, clock(time));

  std::map<int64_t, std::pair<uint64_t, uint64_t>> steps;
  for (const v1::Stats::Minute& minute : stats.history()) {
    auto& [hits, misses] =
        steps[minute.unix_seconds() -
              (minute.unix_seconds() - (end - span)) % (span / 60)];
    hits += minute.hits();
    misses += minute.misses();
  }
  PlotLine line;
  for (const auto& [time, counts] : steps) {
    const auto [hits, misses] = counts;
    line.points.push_back(
        {static_cast<double>(time),
         static_cast<double>(hits) /
             static_cast<double>(std::max<uint64_t>(1, hits + misses)),
         absl::StrCat(clock(time), ": ", HitRate(hits, misses), " of ",
                      FormatCount(hits + misses, "lookup"))});
  }
  return PlotView(x, {"Hit rate", 0, 1, {{0, "0%"}, {0.5, "50%"}, {1, "100%"}}},
                  {line});
}

Json ArchBars(const v1::Stats& stats) {
  std::map<std::string, uint64_t> totals;
  for (const auto& count : stats.entry_counts())
    totals[count.arch()] += count.entries();
  std::vector<std::pair<std::string, uint64_t>> archs(totals.begin(),
                                                      totals.end());
  std::stable_sort(
      archs.begin(), archs.end(),
      [](const auto& a, const auto& b) { return a.second > b.second; });
  return ViewsOf(archs, [&](const auto& arch) {
    return Json{{"arch", arch.first},
                {"count", ShownNumber(arch.second)},
                {"width", BarWidth(static_cast<double>(arch.second),
                                   static_cast<double>(archs[0].second))}};
  });
}

absl::StatusOr<std::vector<v1::BundleInfo>> RecentBundles(
    const PageRequest& request) {
  v1::ListBundlesRequest query;
  query.mutable_page()->set_size(limits::kPageSize);
  ASSIGN_OR_RETURN(const v1::ListBundlesResponse listed,
                   request.bank.bundles.List(request.caller, query));
  std::vector<v1::BundleInfo> bundles(listed.bundles().begin(),
                                      listed.bundles().end());
  std::stable_sort(bundles.begin(), bundles.end(),
                   [](const auto& a, const auto& b) {
                     return a.unix_seconds() > b.unix_seconds();
                   });
  bundles.resize(std::min(bundles.size(), kOverviewRows));
  return bundles;
}

// With their findings, of which a fault comes first.
absl::StatusOr<std::vector<v1::TraceInfo>> RecentFaults(
    const PageRequest& request) {
  v1::ListTracesRequest query;
  query.mutable_filter()->set_finding(v1::FINDING_FAULT);
  query.mutable_page()->set_size(kOverviewRows);
  query.mutable_page()->set_effort(kTracesSearchedForFaults);
  ASSIGN_OR_RETURN(const v1::ListTracesResponse listed,
                   request.bank.traces.List(request.caller, query));
  std::vector<v1::TraceInfo> traces;
  for (const v1::TraceInfo& each : listed.traces()) {
    absl::StatusOr<v1::TraceInfo> trace =
        request.bank.traces.GetInfo(request.caller, each.id());
    if (absl::IsNotFound(trace.status())) continue;
    RETURN_IF_ERROR(trace.status());
    if (!trace->findings().empty()) traces.push_back(*std::move(trace));
  }
  return traces;
}

}  // namespace

PageResult OverviewPage(const PageRequest& request) {
  request.bank.entries.ExpectSearches();
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   request.bank.usage.GetStats(request.caller));
  ASSIGN_OR_RETURN(const auto bundles, RecentBundles(request));
  ASSIGN_OR_RETURN(const auto faults, RecentFaults(request));
  v1::ListWantedRequest query;
  query.set_limit(kOverviewRows);
  v1::WantedList wanted;
  RETURN_IF_ERROR(
      request.bank.wanted.List(request.caller, query, MergeInto(wanted)));

  if (request.WantsJson()) {
    const auto with_fault = [](const v1::TraceInfo& trace) {
      Json object = ToJson(trace);
      object["finding"] = ToJson(trace.findings(0));
      return object;
    };
    return JsonResponse({{"stats", ToJson(stats)},
                         {"bundles", ToJsonArray(bundles)},
                         {"wanted", ToJsonArray(wanted.wanted())},
                         {"faults", ViewsOf(faults, with_fault)}});
  }
  const auto fault_view = [](const v1::TraceInfo& trace) {
    return Json{{"trace", TraceView(trace)},
                {"on", absl::StrJoin(trace.archs(), ", ")},
                {"finding", FindingView(trace.id(), trace.findings(0))}};
  };
  return request.Render(
      "overview", "Overview",
      {{"is_empty", stats.entries() + stats.traces() + stats.blobs() == 0},
       {"hit_rate", HitRate(stats.hits(), stats.misses())},
       {"lookups", ShownNumber(stats.hits() + stats.misses())},
       {"saved", FormatSeconds(stats.lookups().saved_seconds())},
       {"entry_count", ShownNumber(stats.entries())},
       {"version_count", ShownNumber(stats.bundle_versions())},
       {"trace_count", ShownNumber(stats.traces())},
       {"trace_size", FormatBytes(stats.trace_bytes())},
       {"plot", HitRatePlot(stats)},
       {"by_arch", ArchBars(stats)},
       {"bundles", ViewsOf(bundles, BundleView)},
       {"wanted", ViewsOf(wanted.wanted(), WantedView)},
       {"faults", ViewsOf(faults, fault_view)}});
}

}  // namespace tunebank
