// The commands that show what the server holds: ls and show.

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cli/trace_rows.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct LsFlags : CommonFlags {
  Selector::Spec selector;
  std::vector<std::string> words;
  v1::FindingKind finding = v1::FINDING_NONE;
  bool list_bundles = false;
  std::optional<uint64_t> limit;
};

struct ShowFlags : CommonFlags {
  Selector::Spec selector;
  std::string bundle;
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

std::vector<std::string> FindingCells(const v1::Entry& entry) {
  const v1::Key& key = entry.key();
  const v1::Finding& finding = entry.finding();
  return {key.producer(),
          key.kernel(),
          key.signature(),
          key.arch(),
          Describe(entry.environment()),
          absl::StrCat(finding.trace_id(), ":", finding.line()),
          DescribeFinding(finding)};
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

CommandResult ShowEntries(const ShowFlags& flags) {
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
  return Exit::kDone;
}

CommandResult ShowBundle(const ShowFlags& flags) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(flags.bundle));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::BundleInfo bundle, connection->Call(ref));
  v1::ListTracesRequest request;
  *request.mutable_bundle() = ref;
  request.mutable_bundle()->set_version(bundle.version());
  google::protobuf::RepeatedPtrField<v1::TraceInfo> traces;
  RETURN_IF_ERROR(ForEachPage(*connection, request,
                              [&](const v1::ListTracesResponse& page) {
                                traces.MergeFrom(page.traces());
                                return true;
                              }));

  if (flags.json) {
    Json object = ToJson(bundle);
    object["traces"] = ToJsonArray(traces);
    PrintJson(object);
    return Exit::kDone;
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
  return Exit::kDone;
}

CommandResult ListBundles(const LsFlags& flags, Connection& connection) {
  v1::ListBundlesRequest request;
  if (!flags.words.empty()) {
    request.set_name(absl::StrJoin(flags.words, " "));
    RETURN_IF_ERROR(CheckName("bundle", request.name()));
  }
  Listing listing(
      flags.json, flags.limit,
      {"BUNDLE", "DATE", "ROWS", "FILES", "TRACES", "SIZE", "WRITER"});
  RETURN_IF_ERROR(ForEachPage(connection, request,
                              [&](const v1::ListBundlesResponse& page) {
                                return listing.Add(page.bundles(), BundleCells);
                              }));
  return listing.Print("no bundles");
}

CommandResult RunLs(const LsFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  if (flags.list_bundles) return ListBundles(flags, *connection);
  v1::ListEntriesRequest request;
  v1::EntryFilter& filter = *request.mutable_filter() =
      FilterOf(flags.selector);
  filter.set_text(absl::StrJoin(flags.words, " "));
  filter.set_finding(flags.finding);
  const bool by_finding = flags.finding != v1::FINDING_NONE;
  Listing listing(
      flags.json, flags.limit,
      {"PRODUCER", "KERNEL", "SIGNATURE", "ARCH", "ENVIRONMENT",
       by_finding ? "TRACE:LINE" : "TIME", by_finding ? "FINDING" : "CONFIG"});
  RETURN_IF_ERROR(ForEachPage(
      *connection, request, [&](const v1::ListEntriesResponse& page) {
        return listing.Add(page.entries(),
                           by_finding ? FindingCells : EntryCells);
      }));
  return listing.Print("no entries match");
}

CommandResult RunShow(const ShowFlags& flags) {
  return flags.bundle.empty() ? ShowEntries(flags) : ShowBundle(flags);
}

}  // namespace

void DeclareLsAndShow(Command& root) {
  auto [ls, filter] =
      root.AddCommand("ls", "List entries or bundles", RunLs,
                      "  tunebank ls --arch gfx1250 --signature M=128\n"
                      "  tunebank ls --arch gfx1250 --finding spill\n"
                      "  tunebank ls moe H200\n"
                      "  tunebank ls --bundles nightly");
  ls.Add("WORD", &filter.words,
         "Text that the key or the device name must have")
      .NotEmpty();
  ls.Add("--bundles", &filter.list_bundles,
         "List bundles, or the versions of bundle WORD");
  AddFindingFlag(ls, filter.finding);
  AddLimitFlag(ls, filter.limit);
  AddKeyFlags(ls, filter.selector, KeyIs::kOptional);

  auto [show, shown] = root.AddCommand(
      "show", "Show a key's winners, history and traces, or a bundle", RunShow,
      "  tunebank show --kernel gemm --signature M=128,N=256 --arch sm90\n"
      "  tunebank show nightly@3");
  show.Add("BUNDLE", &shown.bundle,
           "NAME or NAME@VERSION, in place of a selector");
  AddSelectorFlags(show, shown.selector, KeyIs::kOptional);
}

}  // namespace tunebank
