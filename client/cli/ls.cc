// The `ls` command.

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "proto/describe.h"
#include "proto/names.h"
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
  return {DescribeVersion(bundle),
          FormatDate(bundle.unix_seconds()),
          absl::StrCat(bundle.counts().read()),
          absl::StrCat(bundle.file_count()),
          absl::StrCat(bundle.trace_count()),
          FormatBytes(bundle.size_bytes()),
          bundle.writer()};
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

}  // namespace

void DeclareLs(Command& root) {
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
}

}  // namespace tunebank
