#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"
#include "proto/arch.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/signature.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/plot.h"
#include "server/web/views.h"

namespace tunebank {
namespace {

constexpr uint32_t kGridEntries = 120;
constexpr uint32_t kPlotEffort = 100'000;
constexpr size_t kMostPlotLines = 16;
constexpr size_t kMostSlices = 300;
constexpr char kNoOtherField[] = "no other field";

using Entries = google::protobuf::RepeatedPtrField<v1::Entry>;

// A signature, as the size on the plot's axis and its other fields.
struct SplitShape {
  SplitShape(const std::string& signature, const std::string& axis) {
    for (const auto& [name, value] :
         ParseFields(signature).value_or(Fields())) {
      if (name != axis) {
        AppendField(name, value, slice);
      } else if (!absl::SimpleAtoi(value, &size)) {
        size = 0;
      }
    }
    if (slice.empty()) slice = kNoOtherField;
  }

  uint64_t size = 0;  // 0 if it is not one.
  std::string slice;
};

bool IsTimed(const v1::Entry& entry) {
  return entry.winner().measurement().time_us() > 0;
}

// The fields that are sizes and vary, the most varied first.
std::vector<std::string> SizeFields(const std::set<std::string>& shapes) {
  std::map<std::string, std::set<std::string>> values;
  for (const std::string& shape : shapes) {
    for (auto& [name, value] : ParseFields(shape).value_or(Fields())) {
      if (IsDigits(value)) values[name].insert(std::move(value));
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, seen] : values) {
    if (seen.size() > 1) names.push_back(name);
  }
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) {
                     return values[a].size() > values[b].size();
                   });
  return names;
}

// The values that the other fields take, those with the most timed entries
// first.
std::vector<std::string> SlicesOf(const std::set<std::string>& shapes,
                                  const std::string& axis) {
  std::map<std::string, int> counts;
  for (const std::string& shape : shapes)
    ++counts[SplitShape(shape, axis).slice];
  std::vector<std::string> slices;
  slices.reserve(counts.size());
  for (const auto& each : counts) slices.push_back(each.first);
  std::stable_sort(
      slices.begin(), slices.end(),
      [&](const auto& a, const auto& b) { return counts[a] > counts[b]; });
  slices.resize(std::min(slices.size(), kMostSlices));
  return slices;
}

std::string HardwareOf(const v1::Entry& entry) {
  v1::Environment hardware = entry.environment();
  hardware.clear_facts();
  const std::string name = Describe(hardware);
  return entry.key().arch() + (name.empty() ? "" : " " + name);
}

// A line for each device. Of its toolchains, the fastest is shown.
std::vector<PlotLine> LinesOf(const Entries& entries, const std::string& axis,
                              const std::string& slice) {
  std::map<std::string, std::map<uint64_t, PlotLine::Point>> by_hardware;
  for (const v1::Entry& entry : entries) {
    const SplitShape shape(entry.key().signature(), axis);
    if (!IsTimed(entry) || shape.size == 0 || shape.slice != slice) continue;
    const double time = entry.winner().measurement().time_us();
    PlotLine::Point& point = by_hardware[HardwareOf(entry)][shape.size];
    if (point.y != 0 && point.y <= time) continue;
    point = {static_cast<double>(shape.size), time,
             absl::StrCat(axis, "=", shape.size, ": ", FormatMicros(time)),
             EntryLink(entry.key(), entry.environment())};
  }
  std::vector<PlotLine> lines;
  for (const auto& [name, points] : by_hardware) {
    lines.push_back({Abbreviated(name, 80)});
    for (const auto& each : points) lines.back().points.push_back(each.second);
  }
  return lines;
}

Json TimePlot(const std::vector<PlotLine>& lines, const std::string& axis) {
  std::set<double> sizes;
  std::set<double> times;
  for (const PlotLine& line : lines) {
    for (const PlotLine::Point& point : line.points) {
      sizes.insert(point.x);
      times.insert(point.y);
    }
  }
  if (sizes.empty()) return {};
  const int base = *times.rbegin() < 50 * *times.begin() ? 2 : 10;
  return PlotView(
      PlotAxis::Logarithmic(Abbreviated(axis, 40), *sizes.begin(),
                            *sizes.rbegin(), 2),
      PlotAxis::Logarithmic("Time, us", *times.begin(), *times.rbegin(), base),
      lines);
}

// Adds the plot and its choices to `values`.
absl::Status AddPlot(const PageRequest& request, const v1::Key& key,
                     v1::ListEntriesRequest query, Json& values) {
  ASSIGN_OR_RETURN(const std::set<std::string> shapes,
                   request.bank.catalog.SampleTimedShapes(request.caller,
                                                          KeyParts::Of(key)));
  const std::vector<std::string> fields = SizeFields(shapes);
  if (fields.empty()) return absl::OkStatus();
  const std::string axis = request["x"].empty() ? fields[0] : request["x"];
  const std::vector<std::string> slices = SlicesOf(shapes, axis);
  const std::string slice =
      request["where"].empty() ? slices[0] : request["where"];
  query.clear_page();
  query.mutable_page()->set_size(limits::kPageSize);
  query.mutable_page()->set_effort(kPlotEffort);
  if (slice != kNoOtherField) query.mutable_filter()->set_signature(slice);
  ASSIGN_OR_RETURN(const v1::ListEntriesResponse found,
                   request.bank.catalog.ListEntries(request.caller, query));
  std::vector<PlotLine> lines = LinesOf(found.entries(), axis, slice);
  values["partial"] =
      !found.next_page_token().empty() || lines.size() > kMostPlotLines;
  lines.resize(std::min(lines.size(), kMostPlotLines));
  values["axes"] = ViewsOf(fields, [&](const std::string& name) {
    return Json{{"name", Abbreviated(name, 40)},
                {"chosen", name == axis},
                {"link", request.With({{"x", name}, {"where", ""}})}};
  });
  values["x"] = Printable(axis);
  values["slices"] = slices.size() == 1 && slice == kNoOtherField
                         ? Json::array()
                         : Options({slices.begin(), slices.end()}, slice);
  values["plot"] = TimePlot(lines, axis);
  return absl::OkStatus();
}

// By signature, and then by arch: the fastest entry that has a winner.
using Coverage = std::map<std::string, std::map<std::string, v1::Entry>>;

absl::StatusOr<Coverage> CoverageOf(const PageRequest& request,
                                    const Entries& entries) {
  Coverage coverage;
  const auto add = [&](const v1::Entry& entry) {
    auto& row = coverage[entry.key().signature()];
    if (!entry.has_winner()) return;
    v1::Entry& best = row[entry.key().arch()];
    if (!best.has_winner() ||
        RanksBefore(entry.winner().measurement(), best.winner().measurement()))
      best = entry;
  };
  std::for_each(entries.begin(), entries.end(), add);
  // The page may start or end among a shape's archs.
  for (const v1::Entry* edge : {&*entries.begin(), &*entries.rbegin()}) {
    ASSIGN_OR_RETURN(const auto others,
                     request.bank.catalog.ListOnEveryArch(
                         request.caller, KeyParts::Of(edge->key())));
    std::for_each(others.begin(), others.end(), add);
  }
  return coverage;
}

// As people count: M=64 comes before M=128.
bool ComesBeforeNaturally(const Coverage::value_type* a,
                          const Coverage::value_type* b) {
  return strverscmp(a->first.c_str(), b->first.c_str()) < 0;
}

Json GridRows(const Coverage& coverage, v1::Key key,
              const std::vector<std::string>& archs) {
  std::vector<const Coverage::value_type*> rows;
  for (const auto& row : coverage) rows.push_back(&row);
  std::sort(rows.begin(), rows.end(), ComesBeforeNaturally);
  key.clear_arch();
  return ViewsOf(rows, [&](const Coverage::value_type* row) {
    key.set_signature(row->first);
    const auto cell_view = [&](const std::string& arch) {
      const auto found = row->second.find(arch);
      if (found == row->second.end()) return Json{{"arch", arch}};
      const double time = found->second.winner().measurement().time_us();
      return Json{{"arch", arch},
                  {"env", EnvironmentTag(found->second.environment())},
                  {"time", time > 0 ? ShownTime(time) : "tuned"}};
    };
    return Json{{"signature", ShownFields(row->first)},
                {"query", KeyLink("", key)},
                {"cells", ViewsOf(archs, cell_view)}};
  });
}

// The archs that have these shapes, then the others that the kernel's producer
// or its lookups know.
std::vector<std::string> GridArchs(const Coverage& coverage,
                                   const v1::Stats& stats, const v1::Key& key) {
  std::map<std::string, int> counts;
  for (const auto& row : coverage) {
    for (const auto& cell : row.second) ++counts[cell.first];
  }
  for (const auto& count : stats.entry_counts()) {
    if (count.producer() == key.producer()) counts[count.arch()] += 0;
  }
  for (const v1::LookupCounts& asked : stats.by_arch()) {
    if (ParseTarget(asked.name()).ok()) counts[asked.name()] += 0;
  }
  if (key.arch() != kUnknownArch) counts.erase(kUnknownArch);
  std::vector<std::string> archs;
  archs.reserve(counts.size());
  for (const auto& each : counts) archs.push_back(each.first);
  std::stable_sort(
      archs.begin(), archs.end(),
      [&](const auto& a, const auto& b) { return counts[a] > counts[b]; });
  return archs;
}

}  // namespace

PageResult KernelPage(const PageRequest& request) {
  request.bank.entries.ExpectSearches();
  if (request["kernel"].empty()) return BadInput("the link names no kernel");
  v1::ListEntriesRequest query;
  query.mutable_filter()->set_producer(
      request["producer"].empty() ? kDefaultProducer : request["producer"]);
  query.mutable_filter()->set_kernel(request["kernel"]);
  *query.mutable_page() = request.Page(kGridEntries);
  ASSIGN_OR_RETURN(const v1::ListEntriesResponse page,
                   request.bank.catalog.ListEntries(request.caller, query));
  if (page.entries().empty())
    return absl::NotFoundError("there is no such kernel");
  if (request.WantsJson())
    return JsonResponse({{"entries", ToJsonArray(page.entries())},
                         {"next_page", page.next_page_token()}});

  const v1::Key& key = page.entries(0).key();
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   request.bank.usage.GetStats(request.caller));
  ASSIGN_OR_RETURN(const Coverage coverage,
                   CoverageOf(request, page.entries()));
  const std::vector<std::string> archs = GridArchs(coverage, stats, key);
  const auto column_view = [&](const std::string& arch) {
    return Json{{"arch", arch},
                {"holes", arch == archs[0] ? ""
                                           : KeyLink("/wanted", key,
                                                     {{"signature", ""},
                                                      {"arch", arch},
                                                      {"like", archs[0]}})}};
  };
  Json values = {
      {"producer", key.producer()},
      {"search", KeyLink("/search", key, {{"signature", ""}, {"arch", ""}})},
      {"columns", ViewsOf(archs, column_view)},
      {"shapes", GridRows(coverage, key, archs)},
      {"pager", request.Pager(page.next_page_token(), /*found_any=*/true)}};
  RETURN_IF_ERROR(AddPlot(request, key, query, values));
  return request.Render("kernel", key.kernel(), std::move(values));
}

}  // namespace tunebank
