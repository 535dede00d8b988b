// The `show` command.

#include <map>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cli/trace_rows.h"
#include "client/cpp/bundle_file.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct ShowFlags : CommonFlags {
  Selector::Spec selector;
  std::string bundle;
};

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

// A version, and what is in it.
struct BundleListing {
  v1::BundleInfo bundle;
  google::protobuf::RepeatedPtrField<v1::TraceInfo> traces;
  struct File {
    v1::BundlePart::File header;
    uint64_t bytes = 0;
    uint64_t rows = 0;
  };
  std::vector<File> files;  // Only for a .tunebundle file.
};

absl::StatusOr<BundleListing> ListBundleFile(const std::string& path) {
  BundleListing listing;
  bool in_file = false;
  RETURN_IF_ERROR(ReadBundleFile(path, [&](v1::PullBundleResponse& message) {
    const v1::BundlePart& part = message.part();
    if (message.has_bundle()) listing.bundle = message.bundle();
    if (part.has_file()) listing.files.push_back({part.file()});
    if (part.has_trace()) listing.traces.Add()->set_name(part.trace());
    in_file = part.has_file() || (in_file && !part.has_trace());
    if (in_file) {
      listing.files.back().bytes += part.data().size();
      for (const v1::ResultGroup& group : part.results().groups())
        listing.files.back().rows += group.rows_size();
    } else if (!listing.traces.empty()) {
      v1::TraceInfo& trace = *listing.traces.rbegin();
      trace.set_size_bytes(trace.size_bytes() + part.data().size());
      trace.set_line_count(trace.line_count() + CountLineFeeds(part.data()));
    }
    return absl::OkStatus();
  }));
  for (v1::TraceInfo& trace : listing.traces) {
    trace.set_bundle(listing.bundle.name());
    trace.set_bundle_version(listing.bundle.version());
    trace.set_unix_seconds(listing.bundle.unix_seconds());
  }
  return listing;
}

absl::StatusOr<BundleListing> ListStoredBundle(const std::string& name) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(name));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  BundleListing listing;
  ASSIGN_OR_RETURN(listing.bundle, connection->Call(ref));
  v1::ListTracesRequest request;
  *request.mutable_bundle() = ref;
  request.mutable_bundle()->clear_tag();
  request.mutable_bundle()->set_version(listing.bundle.version());
  RETURN_IF_ERROR(ForEachPage(*connection, request,
                              [&](const v1::ListTracesResponse& page) {
                                listing.traces.MergeFrom(page.traces());
                                return true;
                              }));
  return listing;
}

CommandResult ShowBundle(const ShowFlags& flags) {
  ASSIGN_OR_RETURN(const BundleListing listing,
                   IsBundleFile(flags.bundle) ? ListBundleFile(flags.bundle)
                                              : ListStoredBundle(flags.bundle));
  const auto& [bundle, traces, files] = listing;
  if (flags.json) {
    Json object = ToJson(bundle);
    object["traces"] = ToJsonArray(traces);
    for (const BundleListing::File& file : files) {
      object["contents"].push_back({{"path", file.header.path()},
                                    {"format", file.header.format()},
                                    {"size_bytes", file.bytes},
                                    {"rows", file.rows}});
    }
    PrintJson(object);
    return Exit::kDone;
  }
  Table facts;
  facts.AddRow({"Bundle", DescribeVersion(bundle)});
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
  if (!files.empty()) PrintText("\nFiles");
  Table contents({"PATH", "FORMAT", "ROWS", "SIZE"}, 2);
  for (const BundleListing::File& file : files)
    contents.AddRow({file.header.path(), file.header.format(),
                     absl::StrCat(file.rows), FormatBytes(file.bytes)});
  contents.Print();
  PrintTraces(traces);
  return Exit::kDone;
}

CommandResult RunShow(const ShowFlags& flags) {
  return flags.bundle.empty() ? ShowEntries(flags) : ShowBundle(flags);
}

}  // namespace

void DeclareShow(Command& root) {
  auto [show, shown] = root.AddCommand(
      "show", "Show a key's winners, history and traces, or a bundle", RunShow,
      "  tunebank show --kernel gemm --signature M=128,N=256 --arch sm90\n"
      "  tunebank show nightly@3");
  show.Add("BUNDLE", &shown.bundle,
           "NAME[@VERSION] or a .tunebundle file, in place of a selector");
  AddSelectorFlags(show, shown.selector, KeyIs::kOptional);
}

}  // namespace tunebank
