// The `pull` command.

#include <deque>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/json_output.h"
#include "client/cli/remote.h"
#include "client/cli/shared_flags.h"
#include "client/cli/terminal.h"
#include "client/cpp/bundle_file.h"
#include "client/formats/registry.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Files in one folder that appear only when all are whole.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path folder)
      : folder_(std::move(folder)) {}

  absl::Status StartFile(const std::string& relative_path) {
    RETURN_IF_ERROR(CheckRelativePath(relative_path));
    if (!files_.empty()) RETURN_IF_ERROR(files_.back().Close());
    ASSIGN_OR_RETURN(PendingFile file,
                     PendingFile::Create(folder_ / relative_path));
    files_.push_back(std::move(file));
    return absl::OkStatus();
  }

  absl::Status Append(absl::string_view bytes) {
    return files_.back().Append(bytes);
  }

  // Returns how many files there are.
  absl::StatusOr<size_t> Commit() {
    for (PendingFile& file : files_) RETURN_IF_ERROR(file.Commit());
    return files_.size();
  }

 private:
  std::filesystem::path folder_;
  std::deque<PendingFile> files_;
};

// Streams a bundle's download into the sink that it is given.
using BundleSource =
    absl::FunctionRef<absl::Status(MessageSink<v1::PullBundleResponse>)>;

// Passes on the parts that belong to files, and not those of traces.
absl::Status ForEachFilePart(BundleSource source,
                             MessageSink<v1::BundlePart> sink) {
  bool in_file = false;
  return source([&](v1::PullBundleResponse& message) {
    in_file =
        message.part().has_file() || (in_file && !message.part().has_trace());
    return in_file ? sink(*message.mutable_part()) : absl::OkStatus();
  });
}

absl::StatusOr<size_t> WriteAsPushed(BundleSource source,
                                     const std::string& out) {
  OutputFolder folder(out);
  RETURN_IF_ERROR(ForEachFilePart(source, [&](v1::BundlePart& part) {
    return part.has_file() ? folder.StartFile(part.file().path())
                           : folder.Append(part.data());
  }));
  return folder.Commit();
}

absl::StatusOr<BundleContent> Collect(BundleSource source) {
  BundleContent bundle;
  RETURN_IF_ERROR(ForEachFilePart(source, [&](v1::BundlePart& part) {
    if (part.has_file())
      bundle.files.push_back({part.file().path(), part.file().format()});
    bundle.files.back().content += part.data();
    if (!part.has_results()) return absl::OkStatus();
    return bundle.results.Add(std::move(*part.mutable_results()),
                              bundle.files.back().path);
  }));
  bundle.results.Sort();
  return bundle;
}

absl::StatusOr<size_t> WriteAsFormat(BundleSource source, const Format& format,
                                     const std::string& out) {
  ASSIGN_OR_RETURN(const BundleContent bundle, Collect(source));
  ASSIGN_OR_RETURN(const std::vector<BundleFile> files, format.write(bundle));
  if (files.empty())
    return BadInput("the bundle has no ", format.name, " results");
  if (HasResultExtension(out, &format)) {
    if (files.size() > 1) {
      return BadInput("the results make ", files.size(),
                      " files; give --out a folder");
    }
    RETURN_IF_ERROR(WriteFile(out, files[0].content));
    return 1;
  }
  OutputFolder folder(out);
  for (const BundleFile& file : files) {
    RETURN_IF_ERROR(folder.StartFile(file.path));
    RETURN_IF_ERROR(folder.Append(file.content));
  }
  return folder.Commit();
}

struct PullFlags : CommonFlags {
  std::string bundle;
  std::string out;
  std::string format;
};

CommandResult RunPull(const PullFlags& flags) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(flags.bundle));
  ASSIGN_OR_RETURN(const auto connection, ConnectToServer());
  v1::BundleInfo bundle;
  const auto source = [&](MessageSink<v1::PullBundleResponse> sink) {
    return connection->PullBundle(ref, [&](v1::PullBundleResponse& message) {
      if (message.has_bundle()) bundle = message.bundle();
      return sink(message);
    });
  };
  size_t files = 1;
  if (flags.format == kBundleFileFormat) {
    ASSIGN_OR_RETURN(bundle, SaveBundleFile(*connection, ref, flags.out));
  } else if (const Format* format = FindFormat(flags.format)) {
    ASSIGN_OR_RETURN(files, WriteAsFormat(source, *format, flags.out));
  } else {
    ASSIGN_OR_RETURN(files, WriteAsPushed(source, flags.out));
  }
  if (flags.json) {
    PrintJson({{"bundle", bundle.name()},
               {"version", bundle.version()},
               {"files", files},
               {"out", flags.out}});
  } else {
    PrintText(absl::StrCat(
        "Pulled ", FormatBundleRef(bundle.name(), bundle.version()), " to ",
        flags.out, " (", FormatCount(files, "file"), ")"));
  }
  return Exit::kDone;
}

}  // namespace

void DeclarePull(Command& root) {
  auto [pull, flags] = root.AddCommand(
      "pull", "Download a bundle's files", RunPull,
      "  tunebank pull nightly --out results\n"
      "  tunebank pull moe@3 --format vllm --out "
      "\"$VLLM_TUNED_CONFIG_FOLDER\"\n"
      "  tunebank pull nightly --format tunebundle --out nightly.tunebundle");
  pull.Add("BUNDLE", &flags.bundle, "NAME or NAME@VERSION").Required();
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
}

}  // namespace tunebank
