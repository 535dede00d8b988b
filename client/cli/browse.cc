// The commands that show what the server holds: ls, show and trace ls.

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Prints the items of a listing as a table or as a JSON array, up to --limit.
class Listing {
 public:
  Listing(const Flags& flags, std::vector<std::string> headings)
      : json_(flags.json), table_(std::move(headings)) {
    // Only a person's view is cut short unasked.
    limit_ = flags.limit.value_or(OutputIsTerminal() && !json_ ? 50 : 0);
  }

  // Returns whether to go on. `cells(item)` gives an item's row.
  template <typename Items, typename Cells>
  bool Add(const Items& items, Cells cells) {
    for (const auto& item : items) {
      cut_short_ = limit_ != 0 && count_ == limit_;
      if (cut_short_) return false;
      if (json_) {
        absl::StrAppend(&array_, count_ == 0 ? "" : ",\n",
                        JsonText(ToJson(item)));
      } else {
        table_.AddRow(cells(item));
      }
      ++count_;
    }
    return true;
  }

  CommandResult Print(absl::string_view if_empty) const {
    if (json_) PrintBytes(absl::StrCat("[", array_, "]\n"));
    table_.Print();
    if (count_ == 0 && !json_) PrintNote(if_empty);
    if (cut_short_) PrintNote("there are more; --limit 0 lists all");
    return Finding::kDone;
  }

 private:
  bool json_;
  Table table_;
  std::string array_;
  uint64_t limit_;
  uint64_t count_ = 0;
  bool cut_short_ = false;
};

std::vector<std::string> EntryCells(const v1::Entry& entry) {
  const v1::Key& key = entry.key();
  const v1::Measurement& winner = entry.winner().measurement();
  return {key.producer(),
          key.kernel(),
          key.signature(),
          key.arch(),
          Describe(entry.environment()),
          entry.has_winner() ? DescribeResult(winner) : "no winner",
          winner.config()};
}

std::vector<std::string> BundleCells(const v1::BundleInfo& bundle) {
  return {FormatBundleRef(bundle.name(), bundle.version()),
          FormatDate(bundle.unix_seconds()),
          absl::StrCat(bundle.counts().read()),
          absl::StrCat(bundle.file_count()),
          absl::StrCat(bundle.trace_count()),
          FormatBytes(bundle.size_bytes()),
          bundle.writer()};
}

std::vector<std::string> TraceHeadings() {
  return {"ID", "NAME", "DATE", "LINES", "SIZE", "OF"};
}

std::vector<std::string> TraceCells(const v1::TraceInfo& trace) {
  return {trace.id(),
          trace.name(),
          FormatDate(trace.unix_seconds()),
          absl::StrCat(trace.line_count()),
          FormatBytes(trace.size_bytes()),
          DescribeOwner(trace)};
}

template <typename Traces>
void PrintTraces(const Traces& traces) {
  if (traces.empty()) return;
  PrintText("\nTraces");
  Table table(TraceHeadings(), 2);
  for (const v1::TraceInfo& trace : traces) table.AddRow(TraceCells(trace));
  table.Print();
}

void PrintEntry(const v1::Entry& entry) {
  const v1::Measurement& winner = entry.winner().measurement();
  Table facts;
  facts.AddRow({"Key", Describe(KeyParts::Of(entry.key()))});
  facts.AddRow({"Environment", Describe(entry.environment())});
  facts.AddRow({"Winner", entry.has_winner() ? winner.config() : "none"});
  if (entry.has_winner()) {
    facts.AddRow({"Time", DescribeResult(winner)});
    facts.AddRow({"From", DescribeSource(entry.winner())});
  }
  if (!winner.notes().empty()) facts.AddRow({"Notes", winner.notes()});
  facts.Print();

  if (!winner.candidates().empty()) PrintText("\nOther candidates");
  Table candidates({"RESULT", "CONFIG"}, 2);
  for (const v1::Candidate& candidate : winner.candidates()) {
    candidates.AddRow({DescribeResult(candidate), candidate.config()});
  }
  candidates.Print();

  if (!entry.history().empty()) PrintText("\nHistory");
  Table history({"DATE", "RESULT", "MODE", "WRITER", "FROM", "CONFIG"}, 2);
  for (const v1::Submission& each : entry.history()) {
    history.AddRow({FormatDate(each.origin().unix_seconds()),
                    DescribeResult(each.measurement()),
                    NameOf(each.origin().mode()), each.origin().writer(),
                    DescribeSource(each), each.measurement().config()});
  }
  history.Print();
  PrintTraces(entry.traces());
}

CommandResult ShowEntries(const Flags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  v1::GetEntriesRequest request;
  selector.AddTo(request);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::GetEntriesResponse response,
                   connection->Call(request));
  if (response.entries().empty()) {
    return absl::NotFoundError("no entry for " +
                               Describe(selector.key().parts()) +
                               " fits these flags");
  }
  Json array;
  for (const v1::Entry& entry : response.entries()) {
    if (flags.json) {
      array.emplace_back(ToJson(entry))
          .update({{"history", ToJsonArray(entry.history())},
                   {"traces", ToJsonArray(entry.traces())}});
    } else {
      if (&entry != &response.entries(0)) PrintText("\n--------\n\n");
      PrintEntry(entry);
    }
  }
  if (flags.json) PrintJson(array);
  return Finding::kDone;
}

CommandResult ShowBundle(const Flags& flags) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(flags.bundle));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::BundleInfo bundle, connection->Call(ref));
  v1::ListTracesRequest request;
  *request.mutable_bundle() = ref;
  request.mutable_bundle()->set_version(bundle.version());
  std::vector<v1::TraceInfo> traces;
  RETURN_IF_ERROR(ForEachPage(
      *connection, request, [&](const v1::ListTracesResponse& page) {
        traces.insert(traces.end(), page.traces().begin(), page.traces().end());
        return true;
      }));

  if (flags.json) {
    Json object = ToJson(bundle);
    object["traces"] = ToJsonArray(traces);
    PrintJson(object);
    return Finding::kDone;
  }
  Table facts;
  facts.AddRow({"Bundle", FormatBundleRef(bundle.name(), bundle.version())});
  facts.AddRow(
      {"Pushed", FormatDate(bundle.unix_seconds()) + " by " + bundle.writer()});
  facts.AddRow(
      {"Content", absl::StrCat(FormatCount(bundle.file_count(), "file"), ", ",
                               FormatBytes(bundle.size_bytes()))});
  facts.AddRow({"Results", DescribeCounts(bundle.counts())});
  for (const auto& [name, value] : std::map<std::string, std::string>(
           bundle.labels().begin(), bundle.labels().end())) {
    facts.AddRow({name, value});
  }
  facts.Print();
  PrintTraces(traces);
  return Finding::kDone;
}

CommandResult ListBundles(const Flags& flags, Connection& connection) {
  v1::ListBundlesRequest request;
  if (!flags.words.empty()) {
    request.set_name(absl::StrJoin(flags.words, " "));
    RETURN_IF_ERROR(CheckName("bundle", request.name()));
  }
  Listing listing(
      flags, {"BUNDLE", "DATE", "ROWS", "FILES", "TRACES", "SIZE", "WRITER"});
  RETURN_IF_ERROR(ForEachPage(connection, request,
                              [&](const v1::ListBundlesResponse& page) {
                                return listing.Add(page.bundles(), BundleCells);
                              }));
  return listing.Print("no bundles");
}

}  // namespace

CommandResult RunLs(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  if (flags.list_bundles) return ListBundles(flags, *connection);
  v1::ListEntriesRequest request;
  v1::EntryFilter& filter = *request.mutable_filter();
  filter.set_producer(flags.selector.producer);
  filter.set_kernel(flags.selector.kernel);
  filter.set_signature(flags.selector.signature);
  filter.set_arch(flags.selector.arch);
  filter.set_device(flags.selector.device);
  filter.set_compute_units(flags.selector.compute_units);
  filter.set_text(absl::StrJoin(flags.words, " "));
  Listing listing(flags, {"PRODUCER", "KERNEL", "SIGNATURE", "ARCH",
                          "ENVIRONMENT", "TIME", "CONFIG"});
  RETURN_IF_ERROR(ForEachPage(*connection, request,
                              [&](const v1::ListEntriesResponse& page) {
                                return listing.Add(page.entries(), EntryCells);
                              }));
  return listing.Print("no entries match");
}

CommandResult RunShow(const Flags& flags) {
  return flags.bundle.empty() ? ShowEntries(flags) : ShowBundle(flags);
}

CommandResult RunTraceLs(const Flags& flags) {
  const Selector::Spec& spec = flags.selector;
  v1::ListTracesRequest request;
  Environment wanted;
  if (!flags.bundle.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_bundle(), ParseBundleRef(flags.bundle));
  } else if (!(spec == Selector::Spec())) {
    ASSIGN_OR_RETURN(const Selector selector, Selector::Create(spec));
    selector.key().parts().ToProto(*request.mutable_key());
    wanted = selector.environment();
  }
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  Listing listing(flags, TraceHeadings());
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

}  // namespace tunebank
