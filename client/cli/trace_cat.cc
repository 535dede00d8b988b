// The `trace cat` command.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr absl::Duration kFollowInterval = absl::Milliseconds(200);

struct CatFlags : CommonFlags {
  std::string id;
  std::string lines;
  std::string bytes;
  std::optional<uint64_t> tail;
  bool follow = false;
  v1::Severity severity = v1::SEVERITY_NONE;
  std::map<std::string, std::string> where;
  std::string val;
  bool events = false;

  bool Filters() const {
    return severity != v1::SEVERITY_NONE || !where.empty() || !val.empty();
  }
  bool NeedsParsing() const { return events || Filters(); }
};

// Lines or bytes, counting from 0.
struct Span {
  uint64_t start = 0;
  uint64_t end = UINT64_MAX;
};

// Reads "FIRST:LAST", "FIRST:" or "ONLY", which count from 1.
absl::StatusOr<Span> ParseSpan(absl::string_view flag, absl::string_view text) {
  Span span;
  if (text.empty()) return span;
  const std::vector<absl::string_view> ends = absl::StrSplit(text, ':');
  if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &span.start) ||
      span.start == 0 ||
      !(ends.back().empty() || absl::SimpleAtoi(ends.back(), &span.end)) ||
      span.end < span.start) {
    return BadInput(flag, " ", Quoted(text), " is not a range like 100:120");
  }
  --span.start;
  return span;
}

// Prints parts of one trace, in order.
class TracePrinter {
 public:
  TracePrinter(const CatFlags& flags, Connection& connection, std::string id)
      : flags_(flags), connection_(connection), id_(std::move(id)) {}

  absl::Status Print(Span span) {
    if (span.start >= span.end) return absl::OkStatus();
    return flags_.NeedsParsing() ? PrintEvents(span) : PrintRaw(span);
  }

  void Finish() {
    if (flags_.NeedsParsing()) {
      if (flags_.json) FinishJsonArray();
    } else if (flags_.json) {
      PrintJson(
          IsUtf8(held_)
              ? Json{{"id", id_}, {"text", std::move(held_)}}
              : Json{{"id", id_}, {"text_base64", absl::Base64Escape(held_)}});
    } else if (!held_.empty()) {
      PrintLogLine("", held_);
    }
  }

 private:
  absl::Status PrintEvents(Span span) {
    v1::ReadEventsRequest request;
    request.set_id(id_);
    request.set_skip(span.start);
    request.set_count(span.end - span.start);
    request.set_severity(flags_.severity);
    request.mutable_fields()->insert(flags_.where.begin(), flags_.where.end());
    if (!flags_.val.empty()) (*request.mutable_fields())["val"] = flags_.val;
    const std::optional<uint64_t> tail = std::exchange(tail_, std::nullopt);
    std::deque<v1::TraceLine> last_lines;
    RETURN_IF_ERROR(
        connection_.ReadEvents(request, [&](const v1::TraceLines& message) {
          for (const v1::TraceLine& line : message.lines()) {
            last_lines.push_back(line);
            if (last_lines.size() <= tail.value_or(0)) continue;
            if (!tail.has_value()) PrintEvent(line);
            last_lines.pop_front();
          }
          return absl::OkStatus();
        }));
    for (const v1::TraceLine& line : last_lines) PrintEvent(line);
    return absl::OkStatus();
  }

  void PrintEvent(const v1::TraceLine& line) {
    if (flags_.json) return PrintJsonItem(ToJson(line));
    PrintLogLine(absl::StrCat(line.number(), ":"), line.text(), line.cut());
    if (flags_.events && line.has_event())
      PrintText("    " + JsonText(ToJson(line.event())));
  }

  absl::Status PrintRaw(Span span) {
    v1::ReadTraceRequest request;
    request.set_id(id_);
    auto& range = flags_.bytes.empty() ? *request.mutable_lines()
                                       : *request.mutable_bytes();
    range.set_skip(span.start);
    range.set_count(span.end - span.start);
    return connection_.ReadTrace(request, [&](absl::string_view piece) {
      if (flags_.json) {
        absl::StrAppend(&held_, piece);
      } else if (OutputIsTerminal()) {
        PrintInert(piece);
      } else {
        PrintBytes(piece);
      }
      return absl::OkStatus();
    });
  }

  void PrintInert(absl::string_view piece) {
    for (size_t end = 0; (end = piece.find('\n')) != absl::string_view::npos;
         piece.remove_prefix(end + 1)) {
      PrintLogLine(
          "", absl::StrCat(std::exchange(held_, ""), piece.substr(0, end)));
    }
    absl::StrAppend(&held_, piece);
    if (held_.size() > limits::kTraceLineBytes)
      PrintLogLine("", std::exchange(held_, ""));
  }

  const CatFlags& flags_;
  Connection& connection_;
  const std::string id_;
  std::optional<uint64_t> tail_ = flags_.tail;  // For the first part only.
  std::string held_;  // All the text for JSON; else an unfinished line.
};

CommandResult RunTraceCat(const CatFlags& flags) {
  const bool in_bytes = !flags.bytes.empty();
  ASSIGN_OR_RETURN(Span span, in_bytes ? ParseSpan("--bytes", flags.bytes)
                                       : ParseSpan("--lines", flags.lines));
  if (in_bytes && flags.NeedsParsing())
    return BadInput("--bytes does not go with a filter; use --lines");
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(v1::TraceInfo trace, GetTrace(*connection, flags.id));
  if (flags.tail.has_value() && !flags.Filters())
    span.start = trace.line_count() - std::min(*flags.tail, trace.line_count());

  TracePrinter printer(flags, *connection, trace.id());
  while (true) {
    const uint64_t end =
        std::min(span.end, in_bytes ? trace.size_bytes() : trace.line_count());
    RETURN_IF_ERROR(printer.Print({span.start, end}));
    span.start = std::max(span.start, end);
    if (!flags.follow || trace.state() != v1::TRACE_LIVE ||
        span.start == span.end || std::fflush(stdout) != 0)
      break;
    absl::SleepFor(kFollowInterval);
    ASSIGN_OR_RETURN(trace, GetTrace(*connection, flags.id));
  }
  printer.Finish();
  if (flags.follow && trace.state() == v1::TRACE_CUT)
    PrintNote("the trace was cut short");
  return Exit::kDone;
}

}  // namespace

void DeclareTraceCat(Command& trace) {
  auto [cat, flags] = trace.AddCommand(
      "cat", "Print a trace, or the lines of it that you ask for", RunTraceCat,
      "  tunebank trace cat 5f0c1d2e3a4b6978 --lines 100:120\n"
      "  tunebank trace cat 5f0c1d2e3a4b6978 --severity warning --follow\n"
      "  tunebank trace cat 5f0c1d2e3a4b6978 --val T2");
  cat.Add("ID", &flags.id, "From trace add or trace ls").Required();
  const Flag lines =
      cat.Add("--lines", &flags.lines, "Only these, counting from 1")
          .Takes("FIRST:LAST");
  const Flag bytes = cat.Add("--bytes", &flags.bytes, "The same, in bytes")
                         .Takes("FIRST:LAST")
                         .Excludes(lines);
  cat.Add("--tail", &flags.tail, "Only the last of the lines asked for")
      .Excludes(lines)
      .Excludes(bytes);
  cat.Add("-f,--follow", &flags.follow, "Go on printing until the trace ends");
  cat.AddChoice("--severity", flags.severity,
                {v1::SEVERITY_DEBUG, v1::SEVERITY_INFO, v1::SEVERITY_WARNING,
                 v1::SEVERITY_ERROR, v1::SEVERITY_FATAL},
                "Only lines at least this grave");
  cat.Add("--where", &flags.where,
          "Only lines with this field, like kernel=gemm or rank=3; may repeat");
  cat.Add("--val", &flags.val, "Only the history of this nvFuser Val")
      .NotEmpty();
  cat.Add("--events", &flags.events, "Print what each line was read as");
}

}  // namespace tunebank
