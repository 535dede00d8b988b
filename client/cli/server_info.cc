// The commands about the server as a whole: stats, env and ui.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/names.h"
#include "util/text.h"
#include "util/url.h"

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
  totals.AddRow({"Blobs", absl::StrCat(stats.blobs(), " (",
                                       FormatBytes(stats.blob_bytes()), ")")});
  totals.AddRow({"Lookups since the start",
                 absl::StrCat(FormatCount(stats.hits(), "hit"), ", ",
                              FormatCount(stats.misses(), "miss", "misses"))});
  totals.AddRow(
      {"Redis commands refused", absl::StrCat(stats.redis_refusals())});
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

CommandResult RunEnv(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Access access,
                   connection->Call(v1::GetAccessRequest()));
  const Endpoint& endpoint = connection->endpoint();
  const std::string token =
      flags.read_only ? access.read_token() : endpoint.token;
  const std::string name_space =
      endpoint.name_space.empty() ? kDefaultNamespace : endpoint.name_space;
  const Json variables = {
      {"TUNEBANK_URL", endpoint.url},
      {"TUNEBANK_TOKEN", token},
      {"TUNEBANK_NAMESPACE", name_space},
      {"TORCHINDUCTOR_REDIS_URL",
       absl::StrCat("redis://", PercentEncode(name_space), ":",
                    PercentEncode(token), "@",
                    connection->AddressOf(access.redis()).ToString())},
      {"TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE", "1"},
      {"TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE", "1"},
      {"TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE", "1"}};
  if (flags.json) {
    PrintJson(variables);
    return Finding::kDone;
  }
  for (const auto& [name, value] : variables.items()) {
    PrintText(absl::StrCat(
        "export ", name, "='",
        absl::StrReplaceAll(value.get<std::string>(), {{"'", "'\\''"}}), "'"));
  }
  return Finding::kDone;
}

CommandResult RunUi(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::SignInLink link,
                   connection->Call(v1::CreateSignInLinkRequest()));
  const std::string url = absl::StrCat(
      "http://", connection->AddressOf(link.web()).ToString(), link.path());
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
