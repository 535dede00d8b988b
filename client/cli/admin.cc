// The operator's commands: token, backup and check.

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "proto/backup_file.h"
#include "proto/describe.h"
#include "util/files.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct TokenFlags : CommonFlags {
  std::string name;
  v1::Role role = v1::ROLE_READ;
  std::vector<std::string> namespaces;
  std::vector<std::string> read_namespaces;
  absl::Duration lifetime;
};

CommandResult RunTokenCreate(const TokenFlags& flags) {
  v1::CreateTokenRequest request;
  v1::Token& token = *request.mutable_token();
  token.set_name(flags.name);
  token.set_role(flags.role);
  token.mutable_namespaces()->Add(flags.namespaces.begin(),
                                  flags.namespaces.end());
  token.mutable_read_namespaces()->Add(flags.read_namespaces.begin(),
                                       flags.read_namespaces.end());
  if (flags.lifetime != absl::ZeroDuration())
    token.set_expiry_unix_seconds(
        absl::ToUnixSeconds(absl::Now() + flags.lifetime) + 1);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::NewToken made, connection->Call(request));
  if (flags.json) {
    Json object = ToJson(made.token());
    object["token"] = made.secret();
    PrintJson(object);
  } else {
    PrintText(made.secret());
    PrintNote(
        absl::StrCat("it is not shown again; its id is ", made.token().id()));
  }
  return Exit::kDone;
}

CommandResult RunTokenLs(const CommonFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::TokenList list,
                   connection->Call(v1::ListTokensRequest()));
  Listing listing(
      flags.json, 0,
      {"ID", "NAME", "ROLE", "NAMESPACES", "ALSO READS", "CREATED", "EXPIRES"});
  listing.Add(list.tokens(),
              [](const v1::Token& token) -> std::vector<std::string> {
                return {token.id(),
                        token.name(),
                        NameOf(token.role()),
                        absl::StrJoin(token.namespaces(), ","),
                        absl::StrJoin(token.read_namespaces(), ","),
                        FormatDate(token.unix_seconds()),
                        token.expiry_unix_seconds() == 0
                            ? "never"
                            : FormatDate(token.expiry_unix_seconds())};
              });
  return listing.Print("there is no token but the server's own");
}

CommandResult RunTokenRevoke(const TokenFlags& flags) {
  v1::RevokeTokenRequest request;
  request.set_token(flags.name);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::Token token, connection->Call(request));
  flags.json ? PrintJson(ToJson(token))
             : PrintText(absl::StrCat("Revoked ", token.name(), " (",
                                      token.id(), ")"));
  if (!flags.json && token.role() != v1::ROLE_READ)
    PrintNote("to withdraw what it stored: tunebank revoke --writer " +
              token.name());
  return Exit::kDone;
}

struct BackupFlags : CommonFlags {
  std::string out;
};

CommandResult RunBackup(const BackupFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  ASSIGN_OR_RETURN(const uint64_t records,
                   WriteBackupFile(flags.out, [&](BackupSink write) {
                     return connection->Backup(
                         [&](v1::BackupPart& part) { return write(part); });
                   }));
  const uint64_t bytes = FileSize(flags.out);
  flags.json
      ? PrintJson(
            {{"out", flags.out}, {"records", records}, {"size_bytes", bytes}})
      : PrintText(absl::StrCat("Wrote ", flags.out, ": ",
                               FormatCount(records, "record"), ", ",
                               FormatBytes(bytes)));
  return Exit::kDone;
}

CommandResult RunCheck(const CommonFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection,
                   ConnectToServer({.call = absl::Hours(24)}));
  ASSIGN_OR_RETURN(const v1::CheckReport report,
                   connection->Call(v1::CheckStoreRequest()));
  if (flags.json) {
    PrintJson({{"records", report.records()},
               {"chunks", report.chunks()},
               {"problem_count", report.problem_count()},
               {"problems", report.problems()}});
  } else {
    for (const std::string& problem : report.problems()) PrintText(problem);
    PrintText(DescribeCheck(report));
  }
  return report.problem_count() == 0 ? Exit::kDone : Exit::kMiss;
}

}  // namespace

void DeclareAdmin(Command& root) {
  Command token = root.AddGroup(
      "token", "Create, list and revoke tokens",
      "  tunebank token create ci --role write\n  tunebank token ls");
  auto [create, wanted] = token.AddCommand(
      "create", "Make a token, and print it", RunTokenCreate,
      "  tunebank token create nightly --role write --namespace main\n"
      "  tunebank token create pr-812 --role write --namespace pr-812 --read "
      "main --expires 6h");
  create
      .Add("NAME", &wanted.name,
           "It is recorded with all that the token stores")
      .Required();
  create.AddChoice("--role", wanted.role,
                   {v1::ROLE_READ, v1::ROLE_WRITE, v1::ROLE_ADMIN},
                   "What it may do");
  create.Add(
      "--namespace", &wanted.namespaces,
      "Where: a name, PREFIX* or *; may repeat. The current one unless given");
  create.Add("--read", &wanted.read_namespaces,
             "Where else it may read; may repeat");
  create.Add("--expires", &wanted.lifetime,
             "After this time; never unless given");
  token.AddCommand("ls", "List the tokens that yours may manage", RunTokenLs,
                   "  tunebank token ls");
  auto [revoke, revoked] =
      token.AddCommand("revoke", "End a token at once, on every door",
                       RunTokenRevoke, "  tunebank token revoke pr-812");
  revoke.Add("TOKEN", &revoked.name, "Its id or its name").Required();

  auto [backup, saved] = root.AddCommand(
      "backup", "Save the whole store in one file, while the server runs",
      RunBackup,
      "  tunebank backup --out monday.backup\n  tunebankd restore "
      "monday.backup --data new-folder");
  backup.Add("--out", &saved.out, "The file")
      .Required()
      .NotEmpty()
      .Takes("FILE");
  root.AddCommand("check", "Read the whole store; exit 1 if it is damaged",
                  RunCheck, "  tunebank check");
}

}  // namespace tunebank
