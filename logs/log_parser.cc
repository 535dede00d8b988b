#include "logs/log_parser.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "logs/dialects/dialects.h"
#include "logs/scanner.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Further ranks share their dialects' memory of earlier lines.
constexpr size_t kMaxRanks = 1024;

// Those with heads come first, so that the others see the message alone.
std::vector<std::unique_ptr<Dialect>> NewDialects() {
  std::vector<std::unique_ptr<Dialect>> dialects;
  for (const auto make :
       {NewTritonParseDialect, NewTorchLogsDialect, NewTorchTraceDialect,
        NewAmdRuntimeDialect, NewAmdFaultDialect, NewAitemplateDialect,
        NewPtxasDialect, NewAmdgpuRemarksDialect, NewCutlassDialect,
        NewHsakmtDialect, NewInductorCodeDialect, NewInductorAutotuneDialect,
        NewTritonDialect, NewCrashDialect, NewNvfuserDialect}) {
    dialects.push_back(make());
  }
  return dialects;
}

Scanner NotableLineScanner() {
  std::vector<std::string> expressions;
  for (const auto& dialect : NewDialects()) {
    for (std::string& each : dialect->NotableLines())
      expressions.push_back(std::move(each));
  }
  return {expressions, Scanner::Syntax::kRegex};
}

// Removes what CI systems and launchers put before a line. Returns the rank or
// process that they name, if any.
absl::string_view StripPrefixes(absl::string_view& text) {
  static const RE2 kStamp(
      // A date and time, from GitHub's CLI, GitLab, a container runtime or ts.
      R"((?:[^\t]+\t[^\t]+\t)?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?)"
      R"((?: \d\d[OE]\+?| std(?:out|err) [FP])? ?|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? |)"
      // A time alone, dmesg's and BuildKit's.
      R"(\d\d:\d\d:\d\d  |\[?\d\d:\d\d:\d\d(?:\.\d+)?\]? |\[ *\d+\.\d{6}\] |#\d+ \d+\.\d+ )",
      kAnyBytes);
  static const RE2 kRank(
      // torchrun, mpirun, Ray and vLLM, and srun.
      R"(\[[a-z_]+(\d+)\]: ?|\[(?:\d+,)?(\d+)\](?:<std\w+>:| )|\([\w ]+ pid=(\d+)[^)]*\) | *(\d+): |)"
      // kubectl, Compose and pdsh.
      R"(\[pod/([\w./-]+)\] |([a-z][\w.-]*\d)(?: +\| |: ))",
      kAnyBytes);
  re2::StringPiece rest = ToRe2(text);
  re2::StringPiece rank;
  std::array<re2::StringPiece, 7> groups;
  while (true) {
    if (RE2::Consume(&rest, kStamp)) continue;
    if (!kRank.Match(rest, 0, rest.size(), RE2::ANCHOR_START, groups.data(),
                     groups.size()))
      break;
    rest.remove_prefix(groups[0].size());
    rank = *std::find_if(groups.begin() + 1, groups.end(),
                         [](re2::StringPiece group) { return !group.empty(); });
  }
  text = FromRe2(rest);
  return FromRe2(rank).substr(0, 100);
}

}  // namespace

LogParser::LogParser() = default;
LogParser::LogParser(LogParser&&) noexcept = default;
LogParser::~LogParser() = default;

const v1::Event* LogParser::Parse(absl::string_view line) {
  std::string plain;
  if (absl::StrContains(line, '\033')) line = plain = WithoutColours(line);
  absl::ConsumePrefix(&line, "\xEF\xBB\xBF");
  while (absl::ConsumeSuffix(&line, "\r")) {
  }
  event_.Clear();
  if (!absl::StrContains(line, '\r'))
    return ParseSegment(line, event_) ? &event_ : nullptr;

  // A progress bar redraws its line, and other output lands in between. The
  // gravest part stands for the line.
  v1::Event part;
  for (const absl::string_view segment :
       absl::StrSplit(line, '\r', absl::SkipEmpty())) {
    part.Clear();
    if (ParseSegment(segment, part) && part.severity() > event_.severity())
      event_.Swap(&part);
  }
  return event_.severity() == v1::SEVERITY_NONE ? nullptr : &event_;
}

bool LogParser::ParseSegment(absl::string_view text, v1::Event& event) {
  const absl::string_view rank = StripPrefixes(text);
  Dialects& dialects =
      by_rank_[by_rank_.size() < kMaxRanks || by_rank_.contains(rank) ? rank
                                                                      : ""];
  if (dialects.empty()) dialects = NewDialects();
  for (const auto& dialect : dialects) {
    if (dialect->Parse(text, event) == Dialect::Claim::kAll) break;
  }
  if (event.severity() == v1::SEVERITY_NONE) return false;
  if (!rank.empty()) AddEventField("rank", rank, event);
  return true;
}

void LogParser::Skim(absl::string_view lines, Visitor visit) {
  static const Scanner& scanner = *new Scanner(NotableLineScanner());
  std::vector<size_t> positions;
  absl::string_view last;
  scanner.Scan(lines, [&](size_t /*pattern*/, size_t end) {
    const char* position = lines.data() + end - 1;
    if (position >= last.begin() && position < last.end()) return;
    last = LineAround(lines, end - 1);
    positions.push_back(last.data() - lines.data());
  });
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()),
                  positions.end());

  uint64_t index = 0;
  size_t counted = 0;
  for (const size_t start : positions) {
    index += CountLineFeeds(lines.substr(counted, start - counted));
    counted = start;
    const absl::string_view line = LineAround(lines, start);
    if (const v1::Event* event = Parse(line)) visit(index, line, *event);
  }
}

}  // namespace tunebank
