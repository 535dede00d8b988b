#include "logs/log_parser.h"

#include <algorithm>

#include "absl/strings/ascii.h"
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
      R"(\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: \d\d[OE]\+?)? ?|)"
      R"(\[?\d\d:\d\d:\d\d(?:\.\d+)?\]? |\[ *\d+\.\d{6}\] |#\d+ \d+\.\d+ )",
      kAnyBytes);
  static const RE2 kRank(
      R"(\[(?:rank|default)(\d+)\]: ?|\([\w ]+ pid=(\d+)[^)]*\) | *(\d+): )",
      kAnyBytes);
  re2::StringPiece rest = ToRe2(text);
  re2::StringPiece rank;
  while (!rest.empty() &&
         (absl::ascii_isdigit(rest[0]) || absl::StrContains("[(# ", rest[0]))) {
    if (RE2::Consume(&rest, kStamp)) continue;
    re2::StringPiece torch;
    re2::StringPiece ray;
    re2::StringPiece slurm;
    if (!RE2::Consume(&rest, kRank, &torch, &ray, &slurm)) break;
    if (rank.empty())
      rank = !torch.empty() ? torch : !ray.empty() ? ray : slurm;
  }
  text = FromRe2(rest);
  return FromRe2(rank).substr(0, 20);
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
