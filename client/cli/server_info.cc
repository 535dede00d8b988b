// The commands about the server as a whole: stats, env and ui.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/terminal.h"
#include "proto/names.h"
#include "util/text.h"
#include "util/url.h"

namespace tunebank {
namespace {

using LookupRows = google::protobuf::RepeatedPtrField<v1::LookupCounts>;

struct StatsFlags : CommonFlags {
  std::optional<uint64_t> limit;
};

void PrintLookups(const std::string& heading, const LookupRows& rows,
                  uint64_t limit) {
  if (!rows.empty()) PrintText("");
  Table table({heading, "HITS", "MISSES", "SAVED", "WHY MISSED"});
  uint64_t shown = 0;
  for (const v1::LookupCounts& row : rows) {
    if (limit != 0 && shown++ == limit) break;
    table.AddRow(
        {row.name(), absl::StrCat(row.hits()), absl::StrCat(row.misses()),
         FormatSeconds(row.saved_seconds()),
         absl::StrJoin(
             row.reasons(), ", ",
             [](std::string* out, const v1::LookupCounts::Misses& misses) {
               absl::StrAppend(out, misses.count(), " ",
                               NameOf(misses.reason()));
             })});
  }
  table.Print();
}

CommandResult RunStats(const StatsFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Stats stats,
                   connection->Call(v1::GetStatsRequest()));
  if (flags.json) {
    PrintJson(ToJson(stats));
    return Exit::kDone;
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
  totals.AddRow({"Tuning that hits saved",
                 FormatSeconds(stats.lookups().saved_seconds())});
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
  const uint64_t limit = flags.limit.value_or(10);
  PrintLookups("ARCH", stats.by_arch(), limit);
  PrintLookups("KERNEL", stats.by_kernel(), limit);
  PrintLookups("JOB", stats.by_job(), limit);
  return Exit::kDone;
}

struct EnvFlags : CommonFlags {
  bool read_only = false;
};

// As redis-py reads it.
std::string RedisUrl(const Connection& connection, const v1::Access& access,
                     const std::string& password) {
  // Inductor survives a lost connection, but crashes on a timeout. So the job
  // waits for a stalled server, unless the plug-in sets its own deadlines.
  constexpr char kNeverSeconds[] = "1000000";
  const Endpoint& endpoint = connection.endpoint();
  UrlTarget options = {.parameters = {{"client_name", endpoint.job},
                                      {"socket_connect_timeout", kNeverSeconds},
                                      {"socket_keepalive", "false"},
                                      {"socket_timeout", kNeverSeconds}}};
  if (connection.uses_tls()) {
    const auto absolute = [](const std::string& path) {
      return path.empty() ? path : std::filesystem::absolute(path).string();
    };
    options.parameters.insert(
        {{"ssl_check_hostname", "true"},
         {"ssl_ca_certs", absolute(endpoint.tls_authority)},
         {"ssl_certfile", absolute(endpoint.tls_certificate)},
         {"ssl_keyfile", absolute(endpoint.tls_key)}});
  }
  return absl::StrCat(connection.uses_tls() ? "rediss://" : "redis://",
                      PercentEncode(access.name_space()), ":", password, "@",
                      connection.AddressOf(access.redis()).ToString(),
                      FormatUrlTarget(options));
}

CommandResult RunEnv(const EnvFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Access access,
                   connection->Call(v1::GetAccessRequest()));
  const Endpoint& endpoint = connection->endpoint();
  if (access.redis_password().empty() != access.read_token().empty())
    return absl::FailedPreconditionError(
        "the server gives tokens away in cached graphs; upgrade it first");
  const std::string token =
      flags.read_only ? access.read_token() : endpoint.token;
  // PyTorch copies this URL into its graphs and logs, so it holds no token.
  const std::string redis_url = RedisUrl(
      *connection, access,
      flags.read_only ? access.redis_read_password() : access.redis_password());
  const Json variables = {{"TUNEBANK_URL", endpoint.url},
                          {"TUNEBANK_TOKEN", token},
                          {"TUNEBANK_NAMESPACE", access.name_space()},
                          {"TORCHINDUCTOR_REDIS_URL", redis_url},
                          {"TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE", "1"},
                          {"TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE", "1"},
                          {"TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE", "1"}};
  if (flags.json) {
    PrintJson(variables);
    return Exit::kDone;
  }
  for (const auto& [name, value] : variables.items()) {
    PrintText(absl::StrCat("export ", name, "=",
                           ShellWord(value.get<std::string>())));
  }
  return Exit::kDone;
}

CommandResult RunUi(const CommonFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::SignInLink link,
                   connection->Call(v1::CreateSignInLinkRequest()));
  const std::string url =
      absl::StrCat(connection->uses_tls() ? "https://" : "http://",
                   connection->AddressOf(link.web()).ToString(), link.path());
  if (flags.json) {
    PrintJson({{"url", url}, {"valid_seconds", link.valid_seconds()}});
  } else {
    PrintText(url);
    PrintNote(
        absl::StrCat("this link signs a browser in, if it is opened within ",
                     link.valid_seconds() / 60, " minutes"));
  }
  return Exit::kDone;
}

}  // namespace

void DeclareServerInfo(Command& root) {
  auto [stats, shown] = root.AddCommand(
      "stats", "Count what the server holds, and its hits and misses", RunStats,
      "  tunebank stats");
  stats.Add("--limit", &shown.limit,
            "Archs, kernels and jobs to show: 10 unless given, and 0 for all");
  auto [env, access] = root.AddCommand(
      "env", "Print the exports that point a PyTorch job at the server", RunEnv,
      "  eval \"$(tunebank env)\" && python train.py");
  env.Add("--read-only", &access.read_only, "With a token that cannot write");
  root.AddCommand("ui", "Print a link that signs a browser in to the web pages",
                  RunUi, "  xdg-open \"$(tunebank ui)\"");
}

}  // namespace tunebank
