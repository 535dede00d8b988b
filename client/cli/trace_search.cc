// The commands that look across traces: trace grep and trace diff.

#include <string>

#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct GrepFlags : CommonFlags {
  std::string pattern;
  bool regex = false;
  bool ignore_case = false;
  std::string id;
  TraceFilterFlags filter;
  std::optional<uint64_t> limit;
};

CommandResult RunTraceGrep(const GrepFlags& flags) {
  v1::SearchTracesRequest request;
  request.set_pattern(flags.pattern);
  request.set_regex(flags.regex);
  request.set_ignore_case(flags.ignore_case);
  ASSIGN_OR_RETURN(*request.mutable_filter(), flags.filter.ToProto());
  request.mutable_filter()->set_id(flags.id);
  request.set_limit(flags.limit.value_or(DefaultLimit(flags.json)));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());

  v1::TraceInfo trace;
  uint64_t count = 0;
  RETURN_IF_ERROR(
      connection->SearchTraces(request, [&](v1::TraceLines& message) {
        if (message.has_trace()) trace = std::move(*message.mutable_trace());
        for (const v1::TraceLine& line : message.lines()) {
          if (flags.json) {
            Json object = {{"id", trace.id()}, {"name", trace.name()}};
            object.update(ToJson(line));
            PrintJsonItem(object);
          } else {
            PrintLogLine(absl::StrCat(trace.id(), ":", line.number(), ":"),
                         line.text(), line.cut());
          }
        }
        count += message.lines_size();
        return absl::OkStatus();
      }));
  if (flags.json) FinishJsonArray();
  if (count != 0 && count == request.limit())
    PrintNote("there may be more; --limit 0 prints all");
  return count == 0 ? Exit::kMiss : Exit::kDone;
}

struct TraceDiffFlags : CommonFlags {
  std::string old_id;
  std::string new_id;
};

void PrintSide(absl::string_view mark,
               const google::protobuf::RepeatedPtrField<std::string>& lines,
               uint64_t count) {
  for (const std::string& line : lines) PrintLogLine(mark, line);
  if (const uint64_t more = count - lines.size(); more != 0) {
    PrintText(absl::StrCat(mark, "(and ", FormatCount(more, "more line"), ")"));
  }
}

CommandResult RunTraceDiff(const TraceDiffFlags& flags) {
  v1::DiffTracesRequest request;
  request.set_old_id(flags.old_id);
  request.set_new_id(flags.new_id);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer(kLongCall));
  ASSIGN_OR_RETURN(const v1::TraceDiff diff, connection->Call(request));
  if (flags.json) {
    PrintJson(ToJson(diff));
  } else {
    for (const v1::TraceDiff::Change& change : diff.changes()) {
      PrintText(absl::StrCat("@@ -", change.old_line(), ",", change.old_count(),
                             " +", change.new_line(), ",", change.new_count(),
                             " @@"));
      PrintSide("-", change.removed(), change.old_count());
      PrintSide("+", change.added(), change.new_count());
    }
    PrintNote(
        diff.change_count() == 0
            ? "no differences, but for addresses, process ids and timestamps"
            : absl::StrCat(FormatCount(diff.change_count(), "change"), " (",
                           diff.changes_size(), " shown): ",
                           FormatCount(diff.removed_lines(), "line"),
                           " removed, ", diff.added_lines(), " added"));
  }
  return diff.change_count() == 0 ? Exit::kDone : Exit::kMiss;
}

}  // namespace

void DeclareTraceGrepAndDiff(Command& trace) {
  auto [grep, flags] = trace.AddCommand(
      "grep", "Find lines in all traces; exit 1 if there are none",
      RunTraceGrep,
      "  tunebank trace grep 'Memory access fault' --arch gfx1250 --since 7d\n"
      "  tunebank trace grep -E 'VGPRs Spill: [1-9]' --bundle nightly");
  grep.Add("PATTERN", &flags.pattern, "Text that a line must hold").Required();
  grep.Add("-E,--regex", &flags.regex, "The pattern is an RE2 expression");
  grep.Add("-i,--ignore-case", &flags.ignore_case, "In any letter case");
  grep.Add("--id", &flags.id, "Only in this trace").NotEmpty();
  grep.Add("--producer", &flags.filter.producer,
           "Only in the traces of this producer's entries")
      .NotEmpty();
  grep.Add("--kernel", &flags.filter.kernel,
           "Only in the traces of this kernel's entries")
      .NotEmpty();
  grep.Add("--arch", &flags.filter.arch, "Only in traces of this arch")
      .NotEmpty();
  flags.filter.AddTo(grep);
  AddLimitFlag(grep, flags.limit);

  auto [diff, ids] = trace.AddCommand(
      "diff",
      "Compare two traces, without addresses, pids and timestamps; exit 1 if "
      "they differ",
      RunTraceDiff, "  tunebank trace diff 5f0c1d2e3a4b6978 0b7e55d19c2a4f03");
  diff.Add("OLD", &ids.old_id, "A trace's id").Required().NotEmpty();
  diff.Add("NEW", &ids.new_id, "Another's").Required().NotEmpty();
}

}  // namespace tunebank
