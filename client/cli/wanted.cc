// The `wanted` command.

#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/listing.h"
#include "client/cli/output_files.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/formats/registry.h"
#include "client/formats/wanted_lists.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct WantedFlags : CommonFlags {
  Selector::Spec filter;
  std::string like;
  std::optional<uint64_t> limit;
  std::string format;
  std::string out;
  std::vector<std::string> add;
  bool forget = false;
  bool all = false;
};

CommandResult EditWanted(const WantedFlags& flags, Connection& connection) {
  v1::EditWantedRequest request;
  const v1::EntryFilter filter = FilterOf(flags.filter);
  if (flags.forget && !flags.all && flags.filter == Selector::Spec())
    return BadInput("give a selector, or --all to forget everything");
  if (flags.forget) *request.mutable_forget() = filter;
  v1::Environment environment;
  environment.set_device(filter.device());
  environment.set_compute_units(filter.compute_units());
  *environment.mutable_facts() = filter.facts();
  for (const std::string& path : flags.add) {
    ASSIGN_OR_RETURN(const std::string text,
                     ReadFile(path, limits::kMessageBytes));
    ASSIGN_OR_RETURN(const std::vector<v1::Wanted> shapes,
                     ReadWantedList({std::filesystem::absolute(path),
                                     Printable(path), text, filter.arch()},
                                    environment));
    request.mutable_add()->Add(shapes.begin(), shapes.end());
  }
  ASSIGN_OR_RETURN(const v1::EditWantedResponse edited,
                   connection.Call(request));
  if (flags.json) {
    PrintJson({{"read", request.add_size()},
               {"added", edited.added()},
               {"forgotten", edited.forgotten()}});
  } else {
    PrintText(flags.forget
                  ? "Forgot " + FormatCount(edited.forgotten(), "shape")
                  : absl::StrCat(FormatCount(request.add_size(), "shape"),
                                 " read: ", edited.added(), " added"));
  }
  return Exit::kDone;
}

CommandResult ExportWanted(const WantedFlags& flags,
                           const std::vector<v1::Wanted>& wanted) {
  ASSIGN_OR_RETURN(const std::vector<BundleFile> files,
                   WriteWantedLists(flags.format, wanted));
  if (files.empty())
    return absl::NotFoundError(
        absl::StrCat("nothing is wanted from ", flags.format));
  if (flags.out.empty()) {
    if (files.size() > 1)
      return BadInput("the shapes make ", files.size(),
                      " files; give --out a folder");
    PrintBytes(files[0].content);
    return Exit::kDone;
  }
  ASSIGN_OR_RETURN(const size_t count,
                   WriteOutput(files, *FindFormat(flags.format), flags.out));
  flags.json ? PrintJson({{"files", count}, {"out", flags.out}})
             : PrintText(absl::StrCat("Wrote ", FormatCount(count, "file"),
                                      " to ", flags.out));
  return Exit::kDone;
}

std::vector<std::string> WantedCells(const v1::Wanted& wanted) {
  const v1::Key& key = wanted.key();
  return {
      absl::StrCat(wanted.misses()),
      key.producer(),
      key.kernel(),
      key.signature(),
      key.arch(),
      Describe(wanted.environment()),
      wanted.misses() == 0 ? "" : FormatDate(wanted.last_miss_unix_seconds())};
}

CommandResult RunWanted(const WantedFlags& flags) {
  if (!flags.out.empty() && flags.format.empty())
    return BadInput("--out needs a --format");
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  if (flags.forget || !flags.add.empty()) return EditWanted(flags, *connection);

  v1::ListWantedRequest request;
  *request.mutable_filter() = FilterOf(flags.filter);
  if (!flags.like.empty()) {
    ASSIGN_OR_RETURN(*request.mutable_covered_by(), ParseHardware(flags.like));
  }
  if (!flags.format.empty() && flags.format != kJsonLinesFormat.name)
    request.mutable_filter()->set_producer(flags.format);
  // One more than is shown, which tells whether there are more.
  if (flags.limit.value_or(0) != 0)
    request.set_limit(*flags.limit + (flags.format.empty() ? 1 : 0));
  std::vector<v1::Wanted> wanted;
  RETURN_IF_ERROR(connection->ListWanted(request, [&](v1::WantedList& some) {
    wanted.insert(wanted.end(), some.wanted().begin(), some.wanted().end());
    return absl::OkStatus();
  }));
  if (!flags.format.empty()) return ExportWanted(flags, wanted);
  Listing listing(flags.json, flags.limit,
                  {"MISSES", "PRODUCER", "KERNEL", "SIGNATURE", "ARCH",
                   "ENVIRONMENT", "LAST MISS"});
  listing.Add(wanted, WantedCells);
  return listing.Print("nothing is wanted");
}

}  // namespace

void DeclareWanted(Command& root) {
  auto [wanted, flags] = root.AddCommand(
      "wanted", "List what should be tuned, the most missed first", RunWanted,
      "  tunebank wanted --arch gfx1250 --format aiter --out todo\n"
      "  tunebank wanted --arch gfx1250 --like gfx950\n"
      "  tunebank wanted --add tunableop_untuned0.csv --arch gfx942");
  const Flag like =
      wanted
          .Add("--like", &flags.like,
               "List what this arch, or device=NAME, has and --arch lacks")
          .NotEmpty();
  const Flag format = wanted
                          .Add("--format", &flags.format,
                               "Write the list that this tuner reads")
                          .OneOf(WantedListFormats());
  wanted
      .Add("--out", &flags.out,
           "A folder or a file, in place of standard output")
      .NotEmpty()
      .Takes("PATH");
  const Flag add =
      wanted
          .Add("--add", &flags.add, "Add the shapes of such a list; may repeat")
          .Takes("FILE")
          .Excludes(like)
          .Excludes(format);
  wanted.Add("--forget", &flags.forget, "Drop what the selector fits")
      .Excludes(like)
      .Excludes(format)
      .Excludes(add);
  wanted.Add("--all", &flags.all, "With --forget, in place of a selector");
  AddLimitFlag(wanted, flags.limit);
  AddSelectorFlags(wanted, flags.filter, KeyIs::kOptional);
}

}  // namespace tunebank
