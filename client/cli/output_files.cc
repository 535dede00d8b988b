#include "client/cli/output_files.h"

#include "absl/strings/match.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

OutputFolder::~OutputFolder() {
  files_.clear();
  std::error_code not_empty;
  for (const std::filesystem::path& folder : new_folders_)
    remove(folder, not_empty);
}

absl::Status OutputFolder::StartFile(const std::string& relative_path) {
  RETURN_IF_ERROR(CheckRelativePath(relative_path));
  if (!paths_.insert(relative_path).second) {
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

absl::StatusOr<size_t> OutputFolder::Commit() {
  if (!files_.empty()) RETURN_IF_ERROR(files_.back().Close());
  for (PendingFile& file : files_) RETURN_IF_ERROR(file.Commit());
  return files_.size();
}

absl::StatusOr<size_t> WriteOutput(const std::vector<BundleFile>& files,
                                   const Format& format,
                                   const std::string& out) {
  if (files.empty())
    return BadInput("there is nothing to write as ", format.name);
  if (absl::EndsWithIgnoreCase(out, format.extension)) {
    if (files.size() > 1)
      return BadInput("the results make ", files.size(),
                      " files; give --out a folder");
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

}  // namespace tunebank
