// The commands that overrule the store: pin, revoke, rollback, tag, rm, undo
// and log.

#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/listing.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "proto/describe.h"
#include "util/errors.h"
#include "util/random.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Each command has those that it declares.
struct ActFlags : CommonFlags {
  std::string reason;
  bool dry_run = false;
  bool all = false;
  bool exact = false;
  Selector::Spec selector;
  std::string config;
  std::string bundle;
  std::string writer;
  absl::Duration since = absl::InfiniteDuration();
  uint32_t number = 0;
  std::string trace;
  std::string tag;
  bool remove = false;
};

std::string DescribeWinner(const v1::Measurement& winner) {
  return winner.config().empty()
             ? "none"
             : absl::StrCat(winner.config(), " (",
                            FormatMicros(winner.time_us()), ")");
}

void PrintEffect(const ActFlags& flags,
                 const v1::PerformActResponse& response) {
  const v1::Act& act = response.act();
  PrintText(absl::StrCat(flags.dry_run ? "Dry run, nothing changed. Would "
                                       : absl::StrCat("Act ", act.id(), ": "),
                         DescribeAct(act)));
  if (!act.has_tagging() && !act.deletion().has_trace_id()) {
    PrintText(absl::StrCat(
        FormatCount(act.entries(), "entry", "entries"), " touched, ",
        FormatCount(act.winners_changed(), "winner"), " changed"));
  }
  Table changes({"KEY", "ENVIRONMENT", "BEFORE", "AFTER"}, 2);
  for (const v1::WinnerChange& change : response.changes()) {
    changes.AddRow(
        {Describe(KeyParts::Of(change.key())), Describe(change.environment()),
         DescribeWinner(change.before()), DescribeWinner(change.after())});
  }
  changes.Print();
  if (const uint64_t more = act.winners_changed() - response.changes_size();
      more != 0)
    PrintText(absl::StrCat("  and ", more, " more"));
  if (act.revocation().has_bundle() && act.winners_changed() == 0)
    PrintNote(
        "rows that a later version repeats are still served; push a corrected "
        "version, roll back, or revoke with a selector");
  if (!flags.dry_run && !act.has_deletion() && !act.has_undo() &&
      !act.has_tagging())
    PrintNote(absl::StrCat("to take it back: tunebank undo ", act.id()));
}

CommandResult Perform(const ActFlags& flags, const v1::Act& act) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer(kLongCall));
  v1::PerformActRequest request;
  *request.mutable_act() = act;
  request.mutable_act()->set_writer(connection->endpoint().writer);
  request.mutable_act()->set_reason(flags.reason);
  request.set_request_id(RandomHex(8));
  request.set_dry_run(flags.dry_run);
  request.set_allow_many(flags.all);
  ASSIGN_OR_RETURN(const v1::PerformActResponse response,
                   connection->Call(request));
  if (flags.json) {
    Json report = ToJson(response.act());
    report.update({{"dry_run", flags.dry_run},
                   {"changes", ToJsonArray(response.changes())}});
    PrintJson(report);
  } else {
    PrintEffect(flags, response);
  }
  return Exit::kDone;
}

CommandResult RunPin(const ActFlags& flags) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Create(flags.selector));
  v1::Act act;
  selector.AddTo(*act.mutable_pin());
  act.mutable_pin()->set_config(flags.config);
  return Perform(flags, act);
}

CommandResult RunRevoke(const ActFlags& flags) {
  v1::Act act;
  v1::Revocation& revocation = *act.mutable_revocation();
  *revocation.mutable_filter() = FilterOf(flags.selector);
  revocation.mutable_filter()->set_exact(flags.exact);
  revocation.set_config(flags.config);
  revocation.set_writer(flags.writer);
  revocation.set_since_unix_seconds(
      std::max<int64_t>(0, absl::ToUnixSeconds(absl::Now() - flags.since)));
  if (!flags.bundle.empty()) {
    ASSIGN_OR_RETURN(*revocation.mutable_bundle(),
                     ParseBundleRef(flags.bundle));
  }
  return Perform(flags, act);
}

CommandResult RunRollback(const ActFlags& flags) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(flags.bundle));
  if (!ref.tag().empty())
    return BadInput("write ", ref.name(),
                    " --to VERSION; `show` tells a tag's version");
  if (ref.version() != 0)
    return BadInput("to go back to that version, write ", ref.name(), " --to ",
                    ref.version());
  v1::Act act;
  act.mutable_rollback()->set_bundle(ref.name());
  act.mutable_rollback()->set_to_version(flags.number);
  return Perform(flags, act);
}

CommandResult RunTag(const ActFlags& flags) {
  v1::Act act;
  v1::Tagging& tagging = *act.mutable_tagging();
  ASSIGN_OR_RETURN(*tagging.mutable_bundle(), ParseBundleRef(flags.bundle));
  tagging.set_tag(flags.tag);
  tagging.set_remove(flags.remove);
  return Perform(flags, act);
}

CommandResult RunRm(const ActFlags& flags) {
  v1::Act act;
  v1::Deletion& deletion = *act.mutable_deletion();
  if (flags.selector != Selector::Spec() &&
      !(flags.bundle.empty() && flags.trace.empty())) {
    return BadInput(
        "a bundle or a trace goes as a whole, so give no selector with it");
  }
  if (!flags.bundle.empty()) {
    ASSIGN_OR_RETURN(*deletion.mutable_bundle(), ParseBundleRef(flags.bundle));
  } else if (!flags.trace.empty()) {
    deletion.set_trace_id(flags.trace);
  } else {
    *deletion.mutable_entries() = FilterOf(flags.selector);
    deletion.mutable_entries()->set_exact(flags.exact);
  }
  return Perform(flags, act);
}

CommandResult RunUndo(const ActFlags& flags) {
  v1::Act act;
  act.set_undo(flags.number);
  return Perform(flags, act);
}

struct LogFlags : CommonFlags {
  std::optional<uint64_t> limit;
};

CommandResult RunLog(const LogFlags& flags) {
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  Listing listing(flags.json, flags.limit,
                  {"ACT", "DATE", "WHO", "WHAT", "WINNERS", "WHY"});
  RETURN_IF_ERROR(ForEachPage(
      *connection, v1::ListActsRequest(),
      [&](const v1::ListActsResponse& page) {
        return listing.Add(
            page.acts(), [](const v1::Act& act) -> std::vector<std::string> {
              return {absl::StrCat(act.id(),
                                   act.undone_by() == 0 ? "" : " (undone)"),
                      FormatDate(act.unix_seconds()),
                      act.writer(),
                      DescribeAct(act),
                      absl::StrCat(act.winners_changed()),
                      act.reason()};
            });
      }));
  return listing.Print("nothing has been pinned, revoked or deleted");
}

std::pair<Command, ActFlags&> AddActCommand(
    Command& root, const std::string& name, const std::string& help,
    CommandResult (*run)(const ActFlags&), const std::string& examples) {
  auto [command, flags] = root.AddCommand(name, help, run, examples);
  command.Add("--reason", &flags.reason, "Why, for the record").NotEmpty();
  command.Add("--dry-run", &flags.dry_run, "Show what would change");
  return {command, flags};
}

}  // namespace

void DeclareActs(Command& root) {
  auto [pin, pinned] = AddActCommand(
      root, "pin", "Fix an entry's winner, whatever is uploaded later", RunPin,
      "  tunebank pin --kernel gemm --signature M=128,N=256 --arch sm90 "
      "--reason 'bitwise results'");
  pin.Add("--config", &pinned.config, "In place of the current winner")
      .NotEmpty();
  AddSelectorFlags(pin, pinned.selector);

  auto [revoke, revoked] = AddActCommand(
      root, "revoke", "Withdraw bad results, so that the runners-up are served",
      RunRevoke,
      "  tunebank revoke --bundle nightly@7 --reason 'a throttled GPU' "
      "--dry-run\n"
      "  tunebank revoke --writer ci@runner-4 --since 2d\n"
      "  tunebank revoke --kernel gemm --signature M=128,N=256 --arch sm90");
  revoke.Add("--bundle", &revoked.bundle, "What NAME@VERSION brought")
      .NotEmpty();
  revoke.Add("--writer", &revoked.writer, "What this uploader has stored")
      .NotEmpty();
  revoke.Add("--since", &revoked.since, "Only within this time");
  revoke
      .Add("--config", &revoked.config,
           "This config; with none of these, the current winner")
      .NotEmpty();
  revoke.Add("--all", &revoked.all,
             "Even if the selector fits several winners");
  AddExactFlag(revoke, revoked.exact);
  AddSelectorFlags(revoke, revoked.selector, KeyIs::kOptional);

  auto [rollback, rolled] = AddActCommand(
      root, "rollback", "Withdraw a bundle's latest version, or all after one",
      RunRollback,
      "  tunebank rollback nightly --reason 'serving is 9% slower'\n  tunebank "
      "rollback nightly --to 3");
  rollback.Add("BUNDLE", &rolled.bundle, "Its name").Required();
  rollback.Add("--to", &rolled.number, "The version to go back to");

  auto [tag, tagged] = AddActCommand(
      root, "tag", "Name a bundle version, so that NAME@TAG means it", RunTag,
      "  tunebank tag nightly@7 stable\n  tunebank pull nightly@stable --out "
      "results");
  tag.Add("BUNDLE", &tagged.bundle, "NAME@VERSION, or NAME for the current one")
      .Required();
  tag.Add("TAG", &tagged.tag, "It leaves the version that had it")
      .Required()
      .NotEmpty();
  tag.Add("--remove", &tagged.remove, "Give it to no version");

  auto [undo, undone] =
      AddActCommand(root, "undo", "Take back a pin, a revocation or a rollback",
                    RunUndo, "  tunebank undo 12");
  undo.Add("ACT", &undone.number, "Its number, from log").Required();

  auto [rm, removed] = AddActCommand(
      root, "rm", "Delete entries, a bundle or a trace, for good", RunRm,
      "  tunebank rm --kernel old_gemm --all --dry-run\n  tunebank rm --bundle "
      "nightly@1");
  rm.Add("--bundle", &removed.bundle, "NAME@VERSION, or every version of NAME")
      .NotEmpty()
      .Excludes(rm.Add("--trace", &removed.trace, "A trace's id").NotEmpty());
  rm.Add("--all", &removed.all,
         "Even if that fits several entries or versions");
  AddExactFlag(rm, removed.exact);
  AddSelectorFlags(rm, removed.selector, KeyIs::kOptional);

  auto [log, listed] = root.AddCommand(
      "log", "List who pinned, revoked or deleted what, and why", RunLog,
      "  tunebank log");
  AddLimitFlag(log, listed.limit);
}

}  // namespace tunebank
