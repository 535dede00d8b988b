#include "client/cli/trace_rows.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/terminal.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {

std::vector<std::string> TraceHeadings() {
  return {"ID", "NAME", "DATE", "LINES", "SIZE", "FINDINGS", "OF"};
}

std::vector<std::string> TraceCells(const v1::TraceInfo& trace) {
  std::string name = trace.name();
  if (trace.state() != v1::TRACE_COMPLETE)
    absl::StrAppend(&name, " (", NameOf(trace.state()), ")");
  std::string owner = DescribeOwner(trace);
  if (!trace.kernel_lines().empty())
    absl::StrAppend(&owner, "; see line ",
                    absl::StrJoin(trace.kernel_lines(), ", "));
  return {trace.id(),
          name,
          FormatDate(trace.unix_seconds()),
          absl::StrCat(trace.line_count()),
          FormatBytes(trace.size_bytes()),
          DescribeFindingCounts(trace),
          owner};
}

void PrintTraces(
    const google::protobuf::RepeatedPtrField<v1::TraceInfo>& traces) {
  if (traces.empty()) return;
  PrintText("\nTraces");
  Table table(TraceHeadings(), 2);
  for (const v1::TraceInfo& trace : traces) table.AddRow(TraceCells(trace));
  table.Print();
}

}  // namespace tunebank
