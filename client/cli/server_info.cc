// The commands about the server as a whole: stats and ui.

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "util/text.h"

namespace tunebank {

CommandResult RunStats(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   connection->Call(v1::GetStatsRequest()));
  if (flags.json) {
    PrintJson(ToJson(stats));
    return Finding::kDone;
  }
  Table totals;
  totals.AddRow({"Entries", absl::StrCat(stats.entries())});
  totals.AddRow({"Bundle versions", absl::StrCat(stats.bundle_versions())});
  totals.AddRow(
      {"Traces", absl::StrCat(stats.traces(), " (",
                              FormatBytes(stats.trace_bytes()), ")")});
  totals.AddRow({"Lookups since the start",
                 absl::StrCat(FormatCount(stats.hits(), "hit"), ", ",
                              FormatCount(stats.misses(), "miss", "misses"))});
  totals.Print();
  if (stats.entries() != 0) PrintText("");
  Table counts({"PRODUCER", "ARCH", "ENTRIES"});
  for (const v1::Stats::EntryCount& count : stats.entry_counts()) {
    counts.AddRow(
        {count.producer(), count.arch(), absl::StrCat(count.entries())});
  }
  counts.Print();
  return Finding::kDone;
}

CommandResult RunUi(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::SignInLink link,
                   connection->Call(v1::CreateSignInLinkRequest()));
  const Address web = {
      link.host().empty() ? connection->address().host : link.host(),
      static_cast<uint16_t>(link.port())};
  const std::string url = absl::StrCat("http://", web.ToString(), link.path());
  if (flags.json) {
    PrintJson({{"url", url}, {"valid_seconds", link.valid_seconds()}});
  } else {
    PrintText(url);
    PrintNote(
        absl::StrCat("this link signs a browser in, if it is opened within ",
                     link.valid_seconds() / 60, " minutes"));
  }
  return Finding::kDone;
}

}  // namespace tunebank
