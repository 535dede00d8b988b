#ifndef TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_
#define TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_

#include <cstddef>
#include <deque>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "util/files.h"

namespace tunebank {

// Files in one folder that appear only when all are whole. No name can lead
// outside it.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path folder)
      : folder_(std::move(folder)) {}
  ~OutputFolder();

  // InvalidArgument for a name that leads outside, or comes twice.
  absl::Status StartFile(const std::string& relative_path);

  absl::Status Append(absl::string_view bytes) {
    return files_.back().Append(bytes);
  }

  // Returns how many files there are.
  absl::StatusOr<size_t> Commit();

 private:
  std::filesystem::path folder_;
  std::set<std::string> paths_;
  std::set<std::filesystem::path, std::greater<>> new_folders_;
  std::deque<PendingFile> files_;
};

// Into the folder `out` or, if that has the format's extension, into that file.
absl::StatusOr<size_t> WriteOutput(const std::vector<BundleFile>& files,
                                   const Format& format,
                                   const std::string& out);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_
