// The `push` and `promote` commands.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/distorted_runs.h"
#include "client/cli/json_output.h"
#include "client/cli/push_inputs.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cpp/bundle_file.h"
#include "client/formats/archive.h"
#include "client/formats/registry.h"
#include "client/formats/wanted_lists.h"
#include "proto/arch.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct PushFlags : CommonFlags {
  std::vector<std::string> paths;
  std::string bundle;
  std::string format;
  std::string arch;
  std::map<std::string, std::string> toolchain;
  std::vector<std::string> traces;
  std::map<std::string, std::string> labels;
  v1::Mode mode = v1::MODE_IMPROVE;
  bool dry_run = false;
  bool skip_bad = false;
  bool keep_secrets = false;
  bool merge = false;
  bool allow_removals = false;
  std::optional<int32_t> priority;
  // For `promote`.
  std::string source;
  std::string destination;
};

void MarkDistorted(const std::string& distortion, v1::ResultGroups& results) {
  for (v1::ResultGroup& group : *results.mutable_groups()) {
    for (v1::ResultGroup::Row& row : *group.mutable_rows())
      row.mutable_measurement()->set_distorted_by(distortion);
  }
}

// Reads the files of a push and streams them, as they are read, to the server.
class Pusher {
 public:
  Pusher(const PushFlags& flags, const PushInputs& inputs)
      : flags_(flags), inputs_(inputs), progress_(TotalBytes()) {}

  // Reads every file even when the upload is lost, so as to name each bad one.
  absl::Status Produce(MessageSink<v1::BundlePart> sink) {
    sink_.emplace(sink);
    for (const PushInputs::File& file : inputs_.files) {
      const absl::Status status = SendFile(file);
      if (!status.ok()) problems_.emplace_back(status.message());
    }
    if (!problems_.empty() &&
        (!flags_.skip_bad || problems_.size() == inputs_.files.size())) {
      return BadInput(absl::StrJoin(problems_, "\n"),
                      "\nnothing was pushed, because of ",
                      FormatCount(problems_.size(), "bad file"),
                      problems_.size() < inputs_.files.size()
                          ? "; --skip-bad pushes the rest"
                          : "");
    }
    for (const std::string& trace : flags_.traces)
      RETURN_IF_ERROR(SendTrace(trace));
    return sending_;
  }

  // Why each skipped file is bad.
  const std::vector<std::string>& problems() const { return problems_; }
  const std::vector<std::string>& notes() const { return notes_; }
  // The shapes of the untuned lists among them.
  const v1::EditWantedRequest& wanted() const { return wanted_; }

 private:
  uint64_t TotalBytes() const {
    uint64_t bytes = 0;
    for (const PushInputs::File& file : inputs_.files)
      bytes += FileSize(file.path);
    for (const std::string& trace : flags_.traces)
      bytes += FileSize(TracePath(trace));
    return bytes;
  }

  absl::Status SendFile(const PushInputs::File& source) {
    RETURN_IF_ERROR(At(source.label, CheckRelativePath(source.path_in_bundle)));
    ASSIGN_OR_RETURN(const std::string content,
                     ReadFile(source.path, limits::kBundleResultBytes));
    const InputFile file = {source.path, source.label, content, flags_.arch,
                            flags_.toolchain};
    const Format* format = FindFormat(flags_.format);
    if (format == nullptr) {
      ASSIGN_OR_RETURN(format, RecognizeFormat(file));
    }
    // What is sent cannot be taken back, so a file that may be skipped has a
    // trial reading first.
    if (flags_.skip_bad) {
      const auto discard = [](v1::BundlePart&) { return absl::OkStatus(); };
      RowWriter trial(discard);
      RETURN_IF_ERROR(Import(*format, file, trial));
    }

    if (file.IsUntunedList()) NoteWanted(file);

    v1::BundlePart opening;
    opening.mutable_file()->set_path(source.path_in_bundle);
    opening.mutable_file()->set_format(std::string(format->name));
    Send(opening);
    // The bytes go between the results, which keeps the server busy too.
    absl::string_view unsent = content;
    const std::string distortion =
        distorted_runs_.DistortionOf(source.original);
    if (!distortion.empty()) {
      notes_.push_back(absl::StrCat(
          source.label, " was written while `tunebank run` had ", distortion,
          " on, which slows kernels down, so its rows cannot win"));
    }
    const auto send_results = [&](v1::BundlePart& results) {
      if (!distortion.empty())
        MarkDistorted(distortion, *results.mutable_results());
      Send(results);
      SendPiece(unsent);
      return absl::OkStatus();
    };
    RowWriter rows(send_results);
    RETURN_IF_ERROR(Import(*format, file, rows));
    while (!unsent.empty()) SendPiece(unsent);
    for (const std::string& note : rows.notes()) {
      notes_.push_back(absl::StrCat(source.label, " ", note));
    }
    return absl::OkStatus();
  }

  // A list of shapes is kept in the bundle whatever it holds.
  void NoteWanted(const InputFile& file) {
    const absl::StatusOr<std::vector<v1::Wanted>> shapes =
        ReadWantedList(file, {});
    if (shapes.ok()) {
      wanted_.mutable_add()->Add(shapes->begin(), shapes->end());
    } else {
      notes_.push_back(absl::StrCat("not added to the wanted list: ",
                                    shapes.status().message()));
    }
  }

  absl::Status SendTrace(const std::string& file) {
    v1::BundlePart opening;
    opening.set_trace(TraceName(file));
    Send(opening);
    return ReadUnpacked(TracePath(file), [&](absl::string_view bytes) {
      while (!bytes.empty()) SendPiece(bytes);
      return sending_;
    });
  }

  // Sends the start of `bytes`, and removes it from them.
  void SendPiece(absl::string_view& bytes) {
    const absl::string_view piece = bytes.substr(0, limits::kPieceBytes);
    bytes.remove_prefix(piece.size());
    if (piece.empty()) return;
    data_.mutable_data()->assign(piece.data(), piece.size());
    Send(data_);
    progress_.Advance(piece.size());
  }

  void Send(v1::BundlePart& part) {
    if (sending_.ok() && (flags_.skip_bad || problems_.empty()))
      sending_ = (*sink_)(part);
  }

  const PushFlags& flags_;
  const PushInputs& inputs_;
  const DistortedRuns distorted_runs_;
  ProgressBar progress_;
  std::optional<MessageSink<v1::BundlePart>> sink_;
  absl::Status sending_;
  v1::BundlePart data_;
  v1::EditWantedRequest wanted_;
  std::vector<std::string> problems_;
  std::vector<std::string> notes_;
};

struct PushReport {
  v1::PushBundleResponse response;
  std::vector<std::string> skipped;
  std::vector<std::string> notes;
  std::vector<std::string> ignored;
  int wanted = 0;
};

v1::PushBundleRequest::Header HeaderFor(const PushFlags& flags,
                                        const Connection& connection) {
  v1::PushBundleRequest::Header header;
  header.set_name(flags.bundle);
  header.mutable_labels()->insert(flags.labels.begin(), flags.labels.end());
  *header.mutable_options() = connection.NewWriteOptions(flags.mode);
  header.set_dry_run(flags.dry_run);
  header.set_keep_secrets(flags.keep_secrets);
  header.set_merge(flags.merge);
  header.set_allow_removals(flags.allow_removals);
  if (flags.priority.has_value()) header.set_priority(*flags.priority);
  return header;
}

// Under its own name and labels, unless the flags give others.
absl::StatusOr<PushReport> PushBundleFile(const PushFlags& flags) {
  if (flags.paths.size() > 1 || !flags.traces.empty())
    return BadInput("a .tunebundle file is pushed by itself");
  v1::BundleInfo bundle;
  RETURN_IF_ERROR(
      ReadBundleFile(flags.paths[0], [&](v1::PullBundleResponse& message) {
        if (message.has_bundle()) bundle = message.bundle();
        return absl::OkStatus();
      }));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  v1::PushBundleRequest::Header header = HeaderFor(flags, *connection);
  if (flags.bundle.empty()) header.set_name(bundle.name());
  header.mutable_labels()->insert(bundle.labels().begin(),
                                  bundle.labels().end());
  ASSIGN_OR_RETURN(
      v1::PushBundleResponse response,
      connection->PushBundle(header, [&](MessageSink<v1::BundlePart> sink) {
        return ReadBundleFile(
            flags.paths[0], [&](v1::PullBundleResponse& message) {
              return message.has_part() ? sink(*message.mutable_part())
                                        : absl::OkStatus();
            });
      }));
  return PushReport{std::move(response)};
}

absl::StatusOr<PushReport> PushFiles(const PushFlags& flags) {
  if (flags.bundle.empty()) return BadInput("--bundle is required");
  ASSIGN_OR_RETURN(const PushInputs inputs,
                   PushInputs::Find(flags.paths, FindFormat(flags.format)));
  if (inputs.files.empty())
    return BadInput("there is no result file in ",
                    absl::StrJoin(flags.paths, " or "));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  const v1::PushBundleRequest::Header header = HeaderFor(flags, *connection);
  Pusher pusher(flags, inputs);
  ASSIGN_OR_RETURN(
      v1::PushBundleResponse response,
      connection->PushBundle(header, [&](MessageSink<v1::BundlePart> sink) {
        return pusher.Produce(sink);
      }));
  PushReport report = {std::move(response), pusher.problems(), pusher.notes(),
                       inputs.ignored, pusher.wanted().add_size()};
  if (flags.dry_run || report.wanted == 0) return report;
  // The bundle is stored, so this is no failure of the push.
  if (const absl::Status status = connection->Call(pusher.wanted()).status();
      !status.ok()) {
    report.notes.push_back(
        absl::StrCat("not added to the wanted list: ", status.message()));
    report.wanted = 0;
  }
  return report;
}

void PrintPushReport(const PushFlags& flags, const PushReport& report) {
  const v1::BundleInfo& bundle = report.response.bundle();
  const v1::Counts& counts = report.response.counts();
  for (const std::string& problem : report.skipped)
    PrintNote("skipped " + problem);
  const std::map<std::string, uint64_t> outranked_by(
      report.response.outranked_by().begin(),
      report.response.outranked_by().end());
  std::map<std::string, uint64_t> brought_back;
  for (const auto& [version, count] : report.response.brought_back())
    brought_back[FormatBundleRef(bundle.name(), version)] = count;
  if (flags.json) {
    Json object = {{"bundle", bundle.name()},
                   {"version", bundle.version()},
                   {"new_version", report.response.new_version()},
                   {"dry_run", flags.dry_run},
                   {"files", bundle.file_count()}};
    object.update(ToJson(counts));
    object.update({{"outranked_by", outranked_by},
                   {"brought_back", brought_back},
                   {"wanted", report.wanted},
                   {"skipped", report.skipped},
                   {"ignored", report.ignored},
                   {"notes", report.notes}});
    return PrintJson(object);
  }
  for (const std::string& note : report.notes) PrintNote(note);
  if (!report.ignored.empty()) {
    PrintNote(absl::StrCat(
        "ignored ", FormatCount(report.ignored.size(), "file"),
        " of other kinds or hidden, such as ", report.ignored.front()));
  }
  PrintText(absl::StrCat(flags.dry_run ? "Dry run, nothing stored. " : "",
                         !report.response.new_version()
                             ? "No new version: the content is that of "
                         : flags.dry_run ? "Would push "
                                         : "Pushed ",
                         FormatBundleRef(bundle.name(), bundle.version()), " (",
                         FormatCount(bundle.file_count(), "file"), ", ",
                         FormatCount(bundle.trace_count(), "trace"), ", ",
                         FormatBytes(bundle.size_bytes()), ")"));
  PrintText(DescribeCounts(counts));
  if (counts.changed() + counts.removed() != 0) {
    PrintText(
        absl::StrCat("Against the version that was current: ", counts.changed(),
                     " changed, ", counts.removed(), " removed"));
  }
  for (const auto& [source, count] : outranked_by)
    PrintText(
        absl::StrCat(FormatCount(count, "row"), " outranked by ", source));
  for (const auto& [version, count] : brought_back) {
    PrintNote(absl::StrCat("this brings back ", FormatCount(count, "row"),
                           " of ", version, ", which was withdrawn"));
  }
  if (report.wanted != 0)
    PrintText(FormatCount(report.wanted, "shape") + " for the wanted list");
}

CommandResult RunPush(const PushFlags& flags) {
  if (!flags.bundle.empty()) RETURN_IF_ERROR(CheckName("bundle", flags.bundle));
  if (!flags.arch.empty()) RETURN_IF_ERROR(ParseTarget(flags.arch).status());
  for (const auto& [name, value] : flags.labels) {
    RETURN_IF_ERROR(CheckLabel(name, value));
  }
  const bool has_bundle_file =
      std::any_of(flags.paths.begin(), flags.paths.end(), HasBundleFileEnding);
  ASSIGN_OR_RETURN(const PushReport report,
                   has_bundle_file ? PushBundleFile(flags) : PushFiles(flags));
  PrintPushReport(flags, report);
  return Exit::kDone;
}

CommandResult RunPromote(const PushFlags& flags) {
  RETURN_IF_ERROR(CheckName("namespace", flags.destination));
  ASSIGN_OR_RETURN(v1::BundleRef ref, ParseBundleRef(flags.source));
  ASSIGN_OR_RETURN(const auto source, ConnectToServer());
  ASSIGN_OR_RETURN(const v1::BundleInfo version, source->Call(ref));
  ref.clear_tag();
  ref.set_version(version.version());
  ASSIGN_OR_RETURN(const auto destination,
                   ConnectToNamespace(flags.destination));
  v1::PushBundleRequest::Header header = HeaderFor(flags, *destination);
  if (flags.bundle.empty()) header.set_name(version.name());
  header.mutable_labels()->insert(version.labels().begin(),
                                  version.labels().end());
  PushReport report;
  ASSIGN_OR_RETURN(
      report.response,
      destination->PushBundle(header, [&](MessageSink<v1::BundlePart> sink) {
        return source->PullBundle(ref, [&](v1::PullBundleResponse& message) {
          const v1::BundlePart::File& file = message.part().file();
          if (file.withheld_rows() != 0) {
            return absl::FailedPreconditionError(
                absl::StrCat(Printable(file.path()), " has ",
                             FormatCount(file.withheld_rows(), "revoked row"),
                             ", so the version cannot be promoted"));
          }
          return message.has_part() ? sink(*message.mutable_part())
                                    : absl::OkStatus();
        });
      }));
  PrintPushReport(flags, report);
  return Exit::kDone;
}

void AddVersionFlags(Command& command, PushFlags& flags) {
  AddModeFlag(command, flags.mode);
  command.Add(
      "--merge", &flags.merge,
      "Keep the current version's files, but for those of the same paths");
  command.Add("--allow-removals", &flags.allow_removals,
              "Even if most of the current version's results would go");
  command.Add("--priority", &flags.priority,
              "A higher one outranks other sources; the current version's, or "
              "0, unless given");
  command.Add("--dry-run", &flags.dry_run, "Count, but store nothing");
}

}  // namespace

void DeclarePush(Command& root) {
  auto [push, flags] = root.AddCommand(
      "push", "Upload result files as a new version of a bundle", RunPush,
      "  tunebank push aiter/configs --bundle aiter --label commit=4f2a9c1\n"
      "  tunebank push tunableop_results0.csv --bundle nightly --trace "
      "job.log");
  push.Add("PATH", &flags.paths,
           "Files, folders or archives of them, or one .tunebundle file")
      .Required();
  push.Add("--bundle", &flags.bundle,
           "The bundle's name, which a .tunebundle file has already")
      .NotEmpty();
  push.Add("--format", &flags.format, "For files that do not tell their own")
      .OneOf(FormatNames());
  push.Add("--arch", &flags.arch, "For rows that do not tell their own");
  push.Add("--toolchain", &flags.toolchain,
           "The build of AITER's library rows, or an SGLang file's triton; may "
           "repeat");
  push.Add("--trace", &flags.traces, "A debug log to attach; may repeat")
      .Takes("FILE");
  AddKeepSecretsFlag(push, flags.keep_secrets);
  push.Add("--label", &flags.labels,
           "Provenance, like commit=4f2a9c1; may repeat");
  AddVersionFlags(push, flags);
  push.Add("--skip-bad", &flags.skip_bad,
           "Leave out bad files, and push the rest");

  auto [promote, promoted] = root.AddCommand(
      "promote", "Publish a bundle version in another namespace", RunPromote,
      "  tunebank --namespace staging promote nightly@7 --to main");
  promote.Add("BUNDLE", &promoted.source, "NAME, NAME@VERSION or NAME@TAG")
      .Required();
  promote.Add("--to", &promoted.destination, "Where to publish it")
      .Required()
      .Takes("NAMESPACE");
  promote
      .Add("--bundle", &promoted.bundle, "Its name there, if that is another")
      .NotEmpty();
  AddVersionFlags(promote, promoted);
}

}  // namespace tunebank
