#include "client/cli/output_files.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/terminal.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// The first line is the request. Each other has a file's digest, a space and
// its path.
constexpr char kListName[] = ".tunebank-pull";

}  // namespace

OutputFolder::~OutputFolder() {
  files_.clear();
  std::error_code not_empty;
  for (const std::filesystem::path& folder : new_folders_)
    remove(folder, not_empty);
}

absl::Status OutputFolder::StartFile(const std::string& relative_path) {
  RETURN_IF_ERROR(CheckRelativePath(relative_path));
  const auto [place, is_new] = digests_.try_emplace(relative_path);
  digest_ = &place->second;
  if (!is_new) {
    return BadInput("two results would be written to ", Quoted(relative_path),
                    "; narrow them with --arch or --device");
  }
  if (!files_.empty()) RETURN_IF_ERROR(files_.back().Close());
  for (auto folder = absolute(folder_ / relative_path).parent_path();
       !Exists(folder) && folder.has_relative_path();
       folder = folder.parent_path())
    new_folders_.insert(folder);
  ASSIGN_OR_RETURN(PendingFile file,
                   PendingFile::Create(folder_ / relative_path));
  files_.push_back(std::move(file));
  return absl::OkStatus();
}

absl::Status OutputFolder::Append(absl::string_view bytes) {
  digest_->Add(bytes);
  return files_.back().Append(bytes);
}

absl::Status OutputFolder::RemoveEarlierFiles(absl::string_view list) const {
  for (const absl::string_view line :
       absl::StrSplit(list, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> entry =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    const auto& [digest, name] = entry;
    std::filesystem::path path = folder_ / name;
    if (digests_.contains(name) || !CheckRelativePath(name).ok() ||
        !Exists(path))
      continue;
    ASSIGN_OR_RETURN(const std::string content,
                     ReadFile(path, limits::kUploadBytes));
    Digest now;
    now.Add(content);
    if (now.Hex() != digest) {
      PrintNote(absl::StrCat(
          "kept ", path.string(),
          ", which is no longer published, because it has been changed"));
      continue;
    }
    PrintNote(absl::StrCat("removed ", path.string(),
                           ", which an earlier pull wrote"));
    std::error_code error;
    remove(path, error);
    if (error) return FileError(path, error.value());
    // A folder goes only if it is empty.
    for (auto parent = std::filesystem::path(name).parent_path();
         !parent.empty() && !is_symlink(folder_ / parent, error);
         parent = parent.parent_path())
      remove(folder_ / parent, error);
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> OutputFolder::Commit() {
  if (!files_.empty()) RETURN_IF_ERROR(files_.back().Close());
  for (PendingFile& file : files_) RETURN_IF_ERROR(file.Commit());
  std::string list = request_ + "\n";
  if (Exists(folder_ / kListName)) {
    ASSIGN_OR_RETURN(const std::string earlier,
                     ReadFile(folder_ / kListName, limits::kUploadBytes));
    if (files_.empty() && !absl::StartsWith(earlier, list)) return 0;
    RETURN_IF_ERROR(RemoveEarlierFiles(earlier.substr(earlier.find('\n') + 1)));
  } else if (files_.empty()) {
    return 0;
  }
  for (const auto& [name, digest] : digests_)
    absl::StrAppend(&list, digest.Hex(), " ", name, "\n");
  RETURN_IF_ERROR(WriteFile(folder_ / kListName, list));
  return files_.size();
}

absl::StatusOr<size_t> WriteOutput(const std::vector<BundleFile>& files,
                                   const Format& format, const std::string& out,
                                   const std::string& request) {
  if (files.empty())
    return BadInput("there is nothing to write as ", format.name);
  if (absl::EndsWithIgnoreCase(out, format.extension)) {
    if (files.size() > 1)
      return BadInput("the results make ", files.size(),
                      " files; give --out a folder");
    RETURN_IF_ERROR(WriteFile(out, files[0].content));
    return 1;
  }
  OutputFolder folder(out, request);
  for (const BundleFile& file : files) {
    RETURN_IF_ERROR(folder.StartFile(file.path));
    RETURN_IF_ERROR(folder.Append(file.content));
  }
  return folder.Commit();
}

}  // namespace tunebank
