// The `diff` command.

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "proto/arch.h"
#include "proto/bundle_version.h"
#include "proto/changes.h"
#include "proto/describe.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// So that a comment on a pull request stays within 64 KiB.
constexpr size_t kMarkdownRows = 50;
constexpr size_t kMarkdownCellBytes = 160;

struct DiffFlags : CommonFlags {
  std::string old_side;
  std::string new_side;
  Selector::Spec filter;
  std::optional<double> gate;
  double noise = kDefaultNoisePercent;
  bool markdown = false;
  bool allow_removals = false;
  bool fail_on_change = false;
  std::string against;
  std::optional<uint64_t> limit;
};

struct DiffReport {
  std::string title;
  std::vector<v1::DiffRow> rows;
  std::map<v1::Change, uint64_t> counts;
  uint64_t regressions = 0;
};

// A bundle version, which this resolves, or else hardware. Returns its name.
absl::StatusOr<std::string> ReadSideFlag(const std::string& text,
                                         const DiffFlags& flags,
                                         Connection& connection,
                                         v1::DiffRequest::Side& side) {
  *side.mutable_filter() = FilterOf(flags.filter);
  if (!absl::StrContains(text, '=')) {
    const absl::StatusOr<v1::BundleRef> ref = ParseBundleRef(text);
    const absl::StatusOr<v1::BundleInfo> bundle =
        ref.ok() ? connection.Call(*ref) : ref.status();
    if (bundle.ok()) {
      side.mutable_bundle()->set_name(bundle->name());
      side.mutable_bundle()->set_version(bundle->version());
      return FormatBundleRef(bundle->name(), bundle->version());
    }
    if (IsServersFault(bundle.status()) || !ParseTarget(text).ok())
      return bundle.status();
  }
  ASSIGN_OR_RETURN(const v1::EntryFilter hardware, ParseHardware(text));
  side.mutable_filter()->MergeFrom(hardware);
  return DescribeFilter(hardware);
}

// Makes `side` the last standing version before `later`, and returns its name.
absl::StatusOr<std::string> FindPrevious(const v1::DiffRequest::Side& later,
                                         Connection& connection,
                                         v1::DiffRequest::Side& side) {
  if (!later.has_bundle())
    return BadInput("give two archs or devices to compare");
  side = later;
  v1::BundleRef& ref = *side.mutable_bundle();
  for (ref.set_version(ref.version() - 1); ref.version() != 0;
       ref.set_version(ref.version() - 1)) {
    ASSIGN_OR_RETURN(const v1::BundleInfo bundle, connection.Call(ref));
    if (IsStanding(bundle)) break;
  }
  // A first version is compared with itself, so that a gate passes it.
  if (ref.version() == 0) side = later;
  return FormatBundleRef(side.bundle().name(), side.bundle().version());
}

// Makes `side` the current version of a bundle in another namespace, and
// returns its name.
absl::StatusOr<std::string> FindPublished(const DiffFlags& flags,
                                          const v1::DiffRequest::Side& later,
                                          v1::DiffRequest::Side& side) {
  RETURN_IF_ERROR(CheckName("namespace", flags.against));
  if (!later.has_bundle()) return BadInput("--against compares bundles");
  ASSIGN_OR_RETURN(const v1::BundleRef ref,
                   ParseBundleRef(flags.new_side.empty() ? later.bundle().name()
                                                         : flags.old_side));
  ASSIGN_OR_RETURN(const auto connection, ConnectToNamespace(flags.against));
  const absl::StatusOr<v1::BundleInfo> published = connection->Call(ref);
  side = later;
  // With nothing published yet, it is compared with itself.
  if (absl::IsNotFound(published.status()) && ref.version() == 0 &&
      ref.tag().empty())
    return absl::StrCat("nothing in ", flags.against);
  RETURN_IF_ERROR(published.status());
  side.set_name_space(flags.against);
  side.mutable_bundle()->set_name(published->name());
  side.mutable_bundle()->set_version(published->version());
  return absl::StrCat(FormatBundleRef(published->name(), published->version()),
                      " in ", flags.against);
}

bool IsRegression(const v1::DiffRow& row, const DiffFlags& flags,
                  bool compares_versions) {
  if (row.change() == v1::CHANGE_CONFIG && flags.fail_on_change &&
      (row.old_result().time_us() == 0 || row.new_result().time_us() == 0))
    return true;
  return flags.gate.has_value() &&
         (row.percent() > *flags.gate || row.change() == v1::CHANGE_FAILED ||
          (row.change() == v1::CHANGE_REMOVED && compares_versions &&
           !flags.allow_removals));
}

absl::StatusOr<DiffReport> Compare(const DiffFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  v1::DiffRequest request;
  request.set_noise_percent(
      std::min(flags.noise, flags.gate.value_or(flags.noise)));
  const bool has_both = !flags.new_side.empty();
  ASSIGN_OR_RETURN(
      const std::string after,
      ReadSideFlag(has_both ? flags.new_side : flags.old_side, flags,
                   *connection, *request.mutable_new_side()));
  ASSIGN_OR_RETURN(const std::string before,
                   !flags.against.empty()
                       ? FindPublished(flags, request.new_side(),
                                       *request.mutable_old_side())
                   : has_both ? ReadSideFlag(flags.old_side, flags, *connection,
                                             *request.mutable_old_side())
                              : FindPrevious(request.new_side(), *connection,
                                             *request.mutable_old_side()));
  DiffReport report = {.title = absl::StrCat(before, " to ", after)};
  RETURN_IF_ERROR(connection->Diff(request, [&](v1::DiffRows& some) {
    report.counts[v1::CHANGE_SAME] += some.same();
    for (v1::DiffRow& row : *some.mutable_rows()) {
      ++report.counts[row.change()];
      if (IsRegression(row, flags,
                       request.old_side().has_bundle() &&
                           request.new_side().has_bundle()))
        ++report.regressions;
      report.rows.push_back(std::move(row));
    }
    return absl::OkStatus();
  }));
  if (flags.gate.has_value() && report.rows.empty() &&
      report.counts[v1::CHANGE_SAME] == 0)
    return BadInput(
        "nothing on either side fits, so the gate has nothing to check");
  if (!flags.against.empty() && request.old_side().name_space().empty()) {
    PrintNote("that bundle is not published there, so nothing was compared");
    report.counts[v1::CHANGE_ADDED] =
        std::exchange(report.counts[v1::CHANGE_SAME], 0);
  }
  SortForReview(report.rows);
  return report;
}

std::vector<std::string> DiffHeadings() {
  return {"CHANGE",   "KEY",        "ENVIRONMENT", "OLD TIME",
          "NEW TIME", "OLD CONFIG", "NEW CONFIG"};
}

std::vector<std::string> DiffCells(const v1::DiffRow& row) {
  const v1::DiffRow::Result& shown =
      row.has_new_result() ? row.new_result() : row.old_result();
  const auto time = [](const v1::DiffRow::Result& result) {
    return result.config().empty() ? "" : FormatMicros(result.time_us());
  };
  return {DescribeChange(row),
          Describe(KeyParts::Of(shown.key())),
          Describe(shown.environment()),
          time(row.old_result()),
          time(row.new_result()),
          row.old_result().config(),
          row.old_result().config() == row.new_result().config()
              ? "the same"
              : row.new_result().config()};
}

// In a code span, where nothing is markup or a mention.
std::string MarkdownCode(const std::string& text) {
  if (text.empty()) return "";
  return absl::StrCat(
      "`",
      absl::StrReplaceAll(Abbreviated(text, kMarkdownCellBytes),
                          {{"`", "'"}, {"\\|", "\\ \\|"}, {"|", "\\|"}}),
      "`");
}

void PrintMarkdown(DiffReport& report, size_t shown) {
  PrintText(absl::StrCat("### Tuning results: ", MarkdownCode(report.title),
                         "\n\n", DescribeChanges(report.counts), ".\n\n"));
  if (report.regressions != 0) {
    PrintText(absl::StrCat("**", FormatCount(report.regressions, "regression"),
                           ".**\n\n"));
  }
  if (shown == 0) return;
  PrintText(
      "| Change | Key | Environment | Old time | New time | Old config | New "
      "config |\n|---|---|---|---|---|---|---|");
  for (size_t i = 0; i < shown; ++i) {
    std::vector<std::string> cells = DiffCells(report.rows[i]);
    for (const int users_text : {1, 2, 5, 6})
      cells[users_text] = MarkdownCode(cells[users_text]);
    PrintText(absl::StrCat("| ", absl::StrJoin(cells, " | "), " |"));
  }
  if (shown < report.rows.size())
    PrintText(absl::StrCat("\nAnd ", report.rows.size() - shown, " more."));
}

CommandResult RunDiff(const DiffFlags& flags) {
  for (const double percent : {flags.noise, flags.gate.value_or(0)}) {
    if (!std::isfinite(percent) || percent < 0)
      return BadInput("a percentage is a number from 0, like 5");
  }
  ASSIGN_OR_RETURN(DiffReport report, Compare(flags));
  const uint64_t limit = flags.limit.value_or(
      flags.markdown ? kMarkdownRows : DefaultLimit(flags.json));
  const size_t shown = limit == 0 ? report.rows.size()
                                  : std::min<size_t>(limit, report.rows.size());
  if (flags.json) {
    Json object = {{"regressions", report.regressions}};
    for (const v1::Change change : kChanges)
      object[NameOf(change)] = report.counts[change];
    object["rows"] = ToJsonArray(absl::MakeConstSpan(report.rows).first(shown));
    PrintJson(object);
  } else if (flags.markdown) {
    PrintMarkdown(report, shown);
  } else {
    PrintText(absl::StrCat(report.title, ": ", DescribeChanges(report.counts)));
    Table table(DiffHeadings());
    for (size_t i = 0; i < shown; ++i) table.AddRow(DiffCells(report.rows[i]));
    table.Print();
    if (shown < report.rows.size())
      PrintNote("there are more; --limit 0 lists all");
  }
  if (report.regressions == 0) return Exit::kDone;
  PrintNote(FormatCount(report.regressions, "regression"));
  return Exit::kMiss;
}

}  // namespace

void DeclareDiff(Command& root) {
  auto [diff, flags] = root.AddCommand(
      "diff", "Compare the winners of two bundle versions, archs or devices",
      RunDiff,
      "  tunebank diff nightly --fail-on-regression 10 --markdown\n"
      "  tunebank diff nightly@3 nightly@4\n"
      "  tunebank diff gfx950 gfx1250 --producer aiter\n"
      "  tunebank diff 'device=NVIDIA H20' 'device=NVIDIA H200'");
  diff.Add("OLD", &flags.old_side,
           "NAME[@VERSION], an arch, or arch=A,device=NAME,units=N")
      .Required()
      .NotEmpty();
  diff.Add("NEW", &flags.new_side,
           "Without it, a bundle version is compared with the one before")
      .NotEmpty();
  diff.Add("--fail-on-regression", &flags.gate,
           "Exit 1 if a result has failed, is gone, or is slower by more than "
           "this")
      .NotEmpty()
      .Takes("PERCENT");
  diff.Add("--allow-removals", &flags.allow_removals,
           "Let the gate pass results that are gone");
  diff.Add("--fail-on-change", &flags.fail_on_change,
           "Exit 1 if an untimed result has another config");
  diff.Add("--against", &flags.against,
           "Take the old version from this namespace")
      .NotEmpty()
      .Takes("NAMESPACE");
  diff.Add("--noise", &flags.noise,
           "A time that changes by no more is the same; 5 unless given")
      .NotEmpty()
      .Takes("PERCENT");
  diff.Add("--markdown", &flags.markdown, "Print a table for a pull request");
  AddLimitFlag(diff, flags.limit);
  AddSelectorFlags(diff, flags.filter, KeyIs::kOptional);
}

}  // namespace tunebank
