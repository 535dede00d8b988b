// The `pull` command.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/output_files.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cpp/bundle_file.h"
#include "client/formats/registry.h"
#include "proto/arch.h"
#include "proto/describe.h"
#include "proto/entry_filter.h"
#include "proto/match.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct PullFlags : CommonFlags {
  std::string bundle;
  std::string out;
  std::string format;
  Selector::Spec filter;
  bool exact = false;
  bool traces = false;
  bool include_revoked = false;
};

// Streams a bundle's download into the sink that it is given.
using BundleSource =
    absl::FunctionRef<absl::Status(MessageSink<v1::PullBundleResponse>)>;

absl::StatusOr<size_t> WriteAsPushed(const PullFlags& flags,
                                     BundleSource source) {
  OutputFolder folder(flags.out);
  int traces = 0;
  bool is_wanted = false;
  RETURN_IF_ERROR(source([&](v1::PullBundleResponse& message) {
    const v1::BundlePart& part = message.part();
    if (part.file().withheld_rows() != 0 && !flags.include_revoked) {
      return absl::FailedPreconditionError(
          absl::StrCat(Printable(part.file().path()), " has ",
                       FormatCount(part.file().withheld_rows(), "revoked row"),
                       "; pass --format ", Printable(part.file().format()),
                       " to leave them out, or --include-revoked"));
    }
    is_wanted =
        part.has_file() || (part.has_trace() ? flags.traces : is_wanted);
    if (!is_wanted) return absl::OkStatus();
    if (part.has_file()) return folder.StartFile(part.file().path());
    if (!part.has_trace()) return folder.Append(part.data());
    return folder.StartFile(
        absl::StrCat("traces/", ++traces, "-",
                     absl::StrReplaceAll(Abbreviated(part.trace(), 200),
                                         {{"/", "_"}, {"\\", "_"}})));
  }));
  return folder.Commit();
}

absl::StatusOr<BundleContent> Collect(BundleSource source) {
  BundleContent bundle;
  std::string path;
  bool is_whole_file = false;
  RETURN_IF_ERROR(source([&](v1::PullBundleResponse& message) {
    v1::BundlePart& part = *message.mutable_part();
    if (part.has_file() || part.has_trace()) {
      path = part.file().path();
      // One with revoked rows is written anew, from the rest.
      is_whole_file = part.has_file() && part.file().withheld_rows() == 0;
      if (is_whole_file) bundle.files.push_back({path, part.file().format()});
    }
    if (is_whole_file) bundle.files.back().content += part.data();
    return part.has_results()
               ? bundle.results.Add(std::move(*part.mutable_results()), path)
               : absl::OkStatus();
  }));
  bundle.results.Sort();
  return bundle;
}

std::string DescribeRequest(const PullFlags& flags) {
  return Printable(absl::StrCat(flags.bundle, " ", flags.format, " ",
                                DescribeFilter(FilterOf(flags.filter))));
}

absl::StatusOr<size_t> Export(const BundleContent& content,
                              const Format& format, const PullFlags& flags) {
  ASSIGN_OR_RETURN(const std::vector<BundleFile> files, format.write(content));
  if (&format == &kVllmFormat &&
      std::any_of(files.begin(), files.end(), [](const BundleFile& file) {
        return file.path.starts_with("N=");
      }))
    PrintNote(
        "vLLM ignores the N=*.json files in VLLM_TUNED_CONFIG_FOLDER; copy "
        "them into its package's "
        "model_executor/layers/quantization/utils/configs");
  return WriteOutput(files, format, flags.out, DescribeRequest(flags));
}

absl::Status AddRow(const KeyParts& key, const v1::Environment& environment,
                    const v1::Measurement& measurement, const std::string& file,
                    BundleContent& content) {
  v1::ResultGroups groups;
  v1::ResultGroup& group = *groups.add_groups();
  group.set_producer(std::string(key.producer));
  group.set_kernel(std::string(key.kernel));
  group.set_arch(std::string(key.arch));
  *group.mutable_environment() = environment;
  v1::ResultGroup::Row& row = *group.add_rows();
  row.set_signature(std::string(key.signature));
  *row.mutable_measurement() = measurement;
  return content.results.Add(std::move(groups), file);
}

v1::EntryFilter FilterFor(const PullFlags& flags, const Format& format) {
  v1::EntryFilter filter = FilterOf(flags.filter);
  filter.set_exact(flags.exact);
  filter.set_include_unstated(!flags.exact);
  if (&format != &kJsonLinesFormat && flags.filter.producer.empty())
    filter.set_producer(std::string(format.name));
  return filter;
}

// Writes the best row of each entry that fits. Of a key's entries for one card,
// it writes the one that a lookup would get.
absl::StatusOr<size_t> ExportFitting(const PullFlags& flags,
                                     const Format& format,
                                     const BundleContent& all) {
  const v1::EntryFilter stated = FilterFor(flags, format);
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  BundleContent content;
  content.pinned.emplace();
  for (ResultRows rest = all.results.rows(); !rest.empty();) {
    const KeyParts key = KeyParts::Decode(rest.front().key);
    std::vector<const ResultRow*> fitting;
    std::vector<Offer> offers;
    for (ResultRows rows = TakeKey(rest); !rows.empty();) {
      const ResultRow* best = BestRow(TakeEntry(rows));
      if (best == nullptr || !filter.MayMatch(key) ||
          !filter.Matches(key, best->environment->proto()))
        continue;
      fitting.push_back(best);
      offers.push_back({best->environment, best->measurement->config(),
                        best->measurement->time_us()});
    }
    const bool has_pin =
        std::any_of(fitting.begin(), fitting.end(), [&](const ResultRow* row) {
          return all.pinned.has_value() &&
                 all.pinned->contains(row->measurement);
        });
    v1::Answer answer;
    if (!has_pin && (!stated.device().empty() || stated.compute_units() != 0)) {
      if (const Offer* hit =
              Match(offers, filter.environment(), Fallback::kRefuse, answer))
        fitting = {fitting[hit - offers.data()]};
    }
    for (const ResultRow* row : fitting) {
      v1::Environment environment = row->environment->proto();
      // An AITER table cannot state its build, so whoever pulls it must.
      if (&format == &kAiterFormat &&
          FitOf(*row->environment, filter.environment()).meets_requirements) {
        for (v1::Fact& fact : *environment.mutable_facts())
          fact.set_required(false);
      }
      RETURN_IF_ERROR(
          AddRow(key, environment, *row->measurement, *row->file, content));
      if (has_pin && all.pinned->contains(row->measurement))
        content.pinned->insert(content.results.rows().back().measurement);
    }
  }
  if (content.results.rows().empty()) {
    // What an earlier pull wrote may be just what has been revoked.
    RETURN_IF_ERROR(
        OutputFolder(flags.out, DescribeRequest(flags)).Commit().status());
    return absl::NotFoundError(
        absl::StrCat("no winner fits ", Quoted(DescribeFilter(stated))));
  }
  content.results.Sort();
  return Export(content, format, flags);
}

absl::StatusOr<size_t> WriteBundle(const PullFlags& flags,
                                   BundleSource source) {
  const Format* format = FindFormat(flags.format);
  if (format == nullptr) return WriteAsPushed(flags, source);
  ASSIGN_OR_RETURN(const BundleContent content, Collect(source));
  return flags.filter == Selector::Spec()
             ? Export(content, *format, flags)
             : ExportFitting(flags, *format, content);
}

// Sets `bundle` too.
absl::StatusOr<size_t> PullVersion(const PullFlags& flags,
                                   v1::BundleInfo& bundle) {
  if (flags.filter != Selector::Spec() && FindFormat(flags.format) == nullptr)
    return BadInput(
        "a selector needs a --format that is made of rows, such as vllm or "
        "jsonl");
  if (flags.traces && !flags.format.empty())
    return BadInput(
        "--traces goes with the files as they were pushed, not with --format");
  const auto note_bundle = [&bundle](MessageSink<v1::PullBundleResponse> sink) {
    return [&bundle, sink](v1::PullBundleResponse& message) {
      if (message.has_bundle()) bundle = message.bundle();
      return sink(message);
    };
  };
  if (IsBundleFile(flags.bundle)) {
    if (flags.format == kBundleFileFormat)
      return BadInput("that is a .tunebundle file already");
    return WriteBundle(flags, [&](MessageSink<v1::PullBundleResponse> sink) {
      return ReadBundleFile(flags.bundle, note_bundle(sink));
    });
  }
  ASSIGN_OR_RETURN(v1::BundleRef ref, ParseBundleRef(flags.bundle));
  ref.set_include_revoked(flags.include_revoked);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  if (flags.format == kBundleFileFormat) {
    ASSIGN_OR_RETURN(bundle, SaveBundleFile(*connection, ref, flags.out));
    return 1;
  }
  return WriteBundle(flags, [&](MessageSink<v1::PullBundleResponse> sink) {
    return connection->PullBundle(ref, note_bundle(sink));
  });
}

absl::Status AddWinner(const v1::Entry& entry, BundleContent& content) {
  const v1::Submission& winner = entry.winner();
  RETURN_IF_ERROR(AddRow(KeyParts::Of(entry.key()), entry.environment(),
                         winner.measurement(), winner.file(), content));
  if (winner.pinned_by() != 0)
    content.pinned->insert(content.results.rows().back().measurement);
  return absl::OkStatus();
}

absl::StatusOr<size_t> PullWinners(const PullFlags& flags) {
  const Format* format = FindFormat(flags.format);
  if (format == nullptr)
    return BadInput(
        "give a bundle, or the --format to write the current winners in");
  v1::ListEntriesRequest request;
  *request.mutable_filter() = FilterFor(flags, *format);
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  BundleContent content;
  content.pinned.emplace();
  absl::Status status;
  RETURN_IF_ERROR(ForEachPage(
      *connection, request, [&](const v1::ListEntriesResponse& page) {
        for (const v1::Entry& entry : page.entries()) {
          if (entry.has_winner() && entry.key().arch() != kUnknownArch)
            status.Update(AddWinner(entry, content));
        }
        return status.ok();
      }));
  RETURN_IF_ERROR(status);
  content.results.Sort();
  return ExportFitting(flags, *format, content);
}

CommandResult RunPull(const PullFlags& flags) {
  v1::BundleInfo bundle;
  ASSIGN_OR_RETURN(const size_t files, flags.bundle.empty()
                                           ? PullWinners(flags)
                                           : PullVersion(flags, bundle));
  if (flags.json) {
    Json report = flags.bundle.empty() ? Json::object()
                                       : Json{{"bundle", bundle.name()},
                                              {"version", bundle.version()}};
    report.update({{"files", files}, {"out", flags.out}});
    PrintJson(report);
  } else {
    PrintText(absl::StrCat(
        "Pulled ",
        flags.bundle.empty() ? "the current winners"
                             : FormatBundleRef(bundle.name(), bundle.version()),
        " to ", flags.out, " (", FormatCount(files, "file"), ")"));
  }
  return Exit::kDone;
}

}  // namespace

void DeclarePull(Command& root) {
  auto [pull, flags] = root.AddCommand(
      "pull", "Download a bundle's files, or the current winners as files",
      RunPull,
      "  tunebank pull nightly --out results\n"
      "  tunebank pull --format vllm --device 'NVIDIA H200' --out "
      "\"$VLLM_TUNED_CONFIG_FOLDER\"\n"
      "  tunebank pull nightly@3 --format tunebundle --out nightly.tunebundle");
  pull.Add("BUNDLE", &flags.bundle,
           "NAME, NAME@VERSION, NAME@TAG or a .tunebundle file; without it, "
           "the current "
           "winners")
      .NotEmpty();
  pull.Add("--out", &flags.out,
           "A folder, or a file with the format's extension")
      .NotEmpty()
      .Required()
      .Takes("PATH");
  std::vector<std::string> formats = FormatNames();
  formats.emplace_back(kBundleFileFormat);
  pull.Add("--format", &flags.format,
           "Without it, the files as they were pushed")
      .OneOf(formats);
  pull.Add("--traces", &flags.traces,
           "Write the bundle's traces too, into traces/");
  pull.Add("--include-revoked", &flags.include_revoked,
           "Even what has been revoked, to look into it");
  AddExactFlag(pull, flags.exact);
  AddSelectorFlags(pull, flags.filter, KeyIs::kOptional);
}

}  // namespace tunebank
