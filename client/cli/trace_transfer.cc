// The commands that move a trace's text: trace add and trace cat.

#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Reads "FIRST:LAST", "FIRST:" or "LINE".
absl::StatusOr<v1::ReadTraceRequest::Range> ParseLines(absl::string_view text) {
  const std::vector<absl::string_view> ends = absl::StrSplit(text, ':');
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;
  if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
      first == 0 ||
      !(ends.back().empty() || absl::SimpleAtoi(ends.back(), &last)) ||
      last < first) {
    return BadInput("--lines ", Quoted(text), " is not a range like 100:120");
  }
  v1::ReadTraceRequest::Range range;
  range.set_skip(first - 1);
  range.set_count(last - first + 1);
  return range;
}

}  // namespace

CommandResult RunTraceAdd(const Flags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(
      const v1::TraceInfo trace,
      UploadTrace(*connection, selector, flags.trace_file, flags.trace_name));
  if (flags.json) {
    PrintJson(ToJson(trace));
  } else {
    PrintText(trace.id());
  }
  return Finding::kDone;
}

CommandResult RunTraceCat(const Flags& flags) {
  v1::ReadTraceRequest request;
  request.set_id(Printable(flags.trace_id));
  if (!flags.lines.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_lines(), ParseLines(flags.lines));
  }
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  std::string text;
  RETURN_IF_ERROR(connection->ReadTrace(request, [&](absl::string_view piece) {
    if (flags.json) {
      absl::StrAppend(&text, piece);
    } else {
      PrintBytes(piece);
    }
    return absl::OkStatus();
  }));
  if (flags.json) {
    PrintJson(IsUtf8(text)
                  ? Json{{"id", request.id()}, {"text", std::move(text)}}
                  : Json{{"id", request.id()},
                         {"text_base64", absl::Base64Escape(text)}});
  }
  return Finding::kDone;
}

}  // namespace tunebank
