// The commands that describe traces: trace ls and trace show.

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/trace_rows.h"
#include "proto/describe.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct TraceLsFlags : CommonFlags {
  Selector::Spec selector;
  TraceFilterFlags filter;
  std::optional<uint64_t> limit;
};

CommandResult RunTraceLs(const TraceLsFlags& flags) {
  const Selector::Spec& spec = flags.selector;
  v1::ListTracesRequest request;
  ASSIGN_OR_RETURN(*request.mutable_filter(), flags.filter.ToProto());
  request.mutable_filter()->set_producer(spec.producer);
  request.mutable_filter()->set_kernel(spec.kernel);
  request.mutable_filter()->set_arch(spec.arch);
  Environment wanted;
  if (spec != Selector::Spec{.producer = spec.producer,
                             .kernel = spec.kernel,
                             .arch = spec.arch}) {
    ASSIGN_OR_RETURN(const Selector selector, Selector::Create(spec));
    selector.key().parts().ToProto(*request.mutable_key());
    wanted = selector.environment();
  } else if (request.filter().has_bundle()) {
    *request.mutable_bundle() = request.filter().bundle();
  }
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  Listing listing(flags.json, flags.limit, TraceHeadings());
  RETURN_IF_ERROR(ForEachPage(
      *connection, request, [&](const v1::ListTracesResponse& page) {
        std::vector<v1::TraceInfo> traces(page.traces().begin(),
                                          page.traces().end());
        std::erase_if(traces, [&](const v1::TraceInfo& trace) {
          return Contradicts(Environment::FromCanonical(trace.environment()),
                             wanted);
        });
        return listing.Add(traces, TraceCells);
      }));
  return listing.Print("no traces");
}

struct TraceShowFlags : CommonFlags {
  std::string id;
};

CommandResult RunTraceShow(const TraceShowFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::TraceInfo trace, GetTrace(*connection, flags.id));
  if (flags.json) {
    Json object = ToJson(trace);
    object["findings"] = ToJsonArray(trace.findings());
    PrintJson(object);
    return Exit::kDone;
  }
  Table facts;
  facts.AddRow(
      {"Trace", absl::StrCat(trace.name(), " (", NameOf(trace.state()), ")")});
  facts.AddRow({"Of", DescribeOwner(trace)});
  facts.AddRow(
      {"Added", FormatDate(trace.unix_seconds()) + " by " + trace.writer()});
  facts.AddRow({"Size", FormatCount(trace.line_count(), "line") + ", " +
                            FormatBytes(trace.size_bytes())});
  if (!trace.switches().empty())
    facts.AddRow({"Switches", absl::StrJoin(trace.switches(), ", ")});
  if (trace.masked_secrets() != 0)
    facts.AddRow({"Masked", FormatCount(trace.masked_secrets(), "secret")});
  facts.AddRow({"Findings", trace.findings().empty()
                                ? "none"
                                : DescribeFindingCounts(trace)});
  facts.Print();
  if (!trace.findings().empty()) PrintText("");
  for (const v1::Finding& finding : trace.findings()) {
    PrintText(absl::StrCat(
        "line ", finding.line(), ": ", NameOf(finding.kind()), ": ",
        DescribeFinding(finding),
        finding.count() > 1 ? absl::StrCat(" [", finding.count(), " times]")
                            : ""));
  }
  return Exit::kDone;
}

}  // namespace

void DeclareTraceLsAndShow(Command& trace) {
  auto [ls, ls_flags] = trace.AddCommand(
      "ls", "List traces, newest first", RunTraceLs,
      "  tunebank trace ls --arch gfx1250 --finding fault --since 7d\n"
      "  tunebank trace ls --kernel gemm --signature M=128,N=256 --arch sm90");
  ls_flags.filter.AddTo(ls);
  AddLimitFlag(ls, ls_flags.limit);
  AddSelectorFlags(ls, ls_flags.selector, KeyIs::kOptional);

  auto [show, show_flags] = trace.AddCommand(
      "show", "Show a trace's findings: faults, spills, rejected candidates",
      RunTraceShow, "  tunebank trace show 5f0c1d2e3a4b6978");
  show.Add("ID", &show_flags.id, "From trace add or trace ls").Required();
}

}  // namespace tunebank
