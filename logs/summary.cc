#include "logs/summary.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "logs/dialect.h"
#include "proto/arch.h"
#include "proto/limits.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kKeptFindingsPerKind = 2000;
constexpr int kShownFindingsPerKind = 50;
constexpr int kArchsPerFinding = 32;
constexpr int kPlainMentionsPerKernel = 10;
constexpr size_t kShapedMentions = 50'000;
constexpr size_t kGeneratedKernels = 10'000;
constexpr size_t kProcesses = 1024;

bool IsWordByte(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Whether the `size` bytes of `text` before `end` are a name of their own.
bool IsWholeName(absl::string_view text, size_t end, size_t size) {
  const absl::string_view before = text.substr(0, end - size);
  if (!before.empty() && IsWordByte(before.back())) {
    return absl::EndsWith(before, absl::StrCat(size));  // As C++ mangles it.
  }
  if (end + 1 < text.size() && text[end] == '_' &&
      absl::ascii_isdigit(text[end + 1])) {
    end = std::min(text.size(), text.find_first_not_of("0123456789", end + 1));
  }
  return end == text.size() || !IsWordByte(text[end]);
}

// The rank if the log names it, else the process, else empty.
std::string ProcessOf(const v1::Event& event) {
  const std::string rank = FieldText(event, "rank");
  const std::string pid = FieldText(event, "pid");
  return !rank.empty() ? "r" + rank : !pid.empty() ? "p" + pid : "";
}

}  // namespace

std::vector<uint64_t> SizesIn(absl::string_view text) {
  std::vector<uint64_t> sizes;
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" ,=:/()[]"), absl::SkipEmpty())) {
    if (word.find_first_not_of("0123456789x") != absl::string_view::npos)
      continue;
    for (const absl::string_view number : absl::StrSplit(word, 'x')) {
      if (uint64_t size = 0; absl::SimpleAtoi(number, &size))
        sizes.push_back(size);
    }
  }
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

LogSummary::LogSummary(std::vector<std::string> kernels)
    : kernels_(std::move(kernels)),
      kernel_scanner_(kernels_, Scanner::Syntax::kLiteral),
      plain_mentions_(kernels_.size()) {}

void LogSummary::Add(absl::string_view lines) {
  parser_.Skim(lines, [this](uint64_t index, absl::string_view /*line*/,
                             const v1::Event& event) {
    NoteEvent(next_line_ + index, event);
  });
  NoteNames(lines);
  next_line_ += CountLineFeeds(lines);
}

void LogSummary::Describe(v1::TraceInfo& info) const {
  info.clear_finding_counts();
  info.clear_findings();
  for (const auto& [kind, count] : counts_) {
    v1::TraceInfo::FindingCount& counted = *info.add_finding_counts();
    counted.set_kind(kind);
    counted.set_count(count);
    int shown = 0;
    for (const v1::Finding& finding : account_.findings) {
      if (finding.kind() == kind && shown++ < kShownFindingsPerKind)
        *info.add_findings() = finding;
    }
  }
}

std::vector<std::string> LogSummary::KernelsIn(absl::string_view text) const {
  std::vector<std::string> named;
  kernel_scanner_.Scan(text, [&](size_t kernel, size_t end) {
    if (IsWholeName(text, end, kernels_[kernel].size()))
      named.push_back(kernels_[kernel]);
  });
  return named;
}

void LogSummary::NoteEvent(uint64_t line, const v1::Event& event) {
  for (const int kind : event.findings())
    NoteFinding(static_cast<v1::FindingKind>(kind), line, event);
  if (event.kernel().empty()) return;

  // A fault that names its kernel is followed by another that does not.
  const bool is_fault = event.severity() == v1::SEVERITY_FATAL;
  if (is_fault || event.type() == "launch") {
    if (launches_.size() > kProcesses) launches_.clear();
    const Launch launch = {event.kernel(), is_fault ? 0 : line};
    launches_[""] = launch;
    launches_[ProcessOf(event)] = launch;
  } else if (event.type() == "kernel_device") {
    const std::string file = FieldText(event, "path");
    if (!file.empty() && account_.generated.size() < kGeneratedKernels) {
      account_.generated.emplace(
          file,
          GeneratedKernel{line, event.kernel(), FieldText(event, "hints"),
                          FieldText(event, "cc"),
                          static_cast<uint32_t>(FieldInteger(event, "units"))});
    }
  } else if (!kernels_.empty() && shaped_mentions_ < kShapedMentions) {
    const std::vector<uint64_t> shape = SizesIn(FieldText(event, "shape"));
    if (shape.empty()) return;
    for (const std::string& kernel : KernelsIn(event.kernel())) {
      account_.kernels[kernel].mentions.push_back({line, shape});
      ++shaped_mentions_;
    }
  }
}

void LogSummary::NoteFinding(v1::FindingKind kind, uint64_t line,
                             const v1::Event& event) {
  ++counts_[kind];
  Launch suspect = {event.kernel()};
  if (kind == v1::FINDING_FAULT && suspect.kernel.empty()) {
    // Launches may be logged without their process, or name it another way.
    const std::string process = ProcessOf(event);
    const bool is_comparable = std::any_of(
        launches_.begin(), launches_.end(),
        [&](const auto& each) { return each.first[0] == process[0]; });
    const auto found = launches_.find(is_comparable ? process : "");
    if (found != launches_.end()) suspect = found->second;
  }
  const size_t hash = absl::HashOf(kind, suspect.kernel, event.summary());
  if (!finding_places_.contains(hash)) {
    if (distinct_counts_[kind]++ >= kKeptFindingsPerKind) return;
    finding_places_[hash] = account_.findings.size();
    for (const std::string& kernel : KernelsIn(suspect.kernel)) {
      account_.kernels[kernel].findings.push_back(account_.findings.size());
    }
    v1::Finding& added = account_.findings.emplace_back();
    added.set_kind(kind);
    added.set_summary(event.summary());
    added.set_line(line);
    added.set_kernel(suspect.kernel);
    added.set_launch_line(suspect.line);
  }
  v1::Finding& finding = account_.findings[finding_places_[hash]];
  finding.set_count(finding.count() + 1);
  const absl::StatusOr<Target> target = ParseTarget(FieldText(event, "arch"));
  if (target.ok() && finding.archs_size() < kArchsPerFinding &&
      std::count(finding.archs().begin(), finding.archs().end(),
                 target->arch) == 0) {
    finding.add_archs(target->arch);
  }
}

// A row of a tuning is about a shape that it does not give.
bool LogSummary::IsAboutOneShape(absl::string_view line) {
  const v1::Event* event =
      line_parser_.Parse(line.substr(0, limits::kShownLineBytes));
  return event != nullptr &&
         (event->type() == "choice" || event->type() == "candidate" ||
          event->type() == "result");
}

void LogSummary::NoteNames(absl::string_view lines) {
  size_t counted = 0;
  uint64_t line = next_line_;
  kernel_scanner_.Scan(lines, [&](size_t kernel, size_t end) {
    if (plain_mentions_[kernel] == kPlainMentionsPerKernel ||
        !IsWholeName(lines, end, kernels_[kernel].size()))
      return;
    if (IsAboutOneShape(LineAround(lines, end - 1))) return;
    if (end < counted) std::tie(counted, line) = std::pair(0, next_line_);
    line += CountLineFeeds(lines.substr(counted, end - counted));
    counted = end;
    std::vector<Mention>& mentions =
        account_.kernels[kernels_[kernel]].mentions;
    if (std::any_of(mentions.rbegin(), mentions.rend(),
                    [&](const Mention& each) { return each.line == line; }))
      return;
    mentions.push_back({line});
    ++plain_mentions_[kernel];
  });
}

}  // namespace tunebank
