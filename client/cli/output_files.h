#ifndef TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_
#define TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_

#include <cstddef>
#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "util/files.h"
#include "util/hash.h"

namespace tunebank {

// Files in one folder that appear only when all are whole. No name can lead
// outside it. They take the place of the files that were last written there in
// this way, but for those that someone has changed since.
class OutputFolder {
 public:
  // `request` is one line that says what the files are. With no files, the
  // folder changes only if it was last written for the same request.
  explicit OutputFolder(std::filesystem::path folder, std::string request = "")
      : folder_(std::move(folder)), request_(std::move(request)) {}
  ~OutputFolder();

  // InvalidArgument for a name that leads outside, or comes twice.
  absl::Status StartFile(const std::string& relative_path);

  absl::Status Append(absl::string_view bytes);

  // Returns how many files there are.
  absl::StatusOr<size_t> Commit();

 private:
  absl::Status RemoveEarlierFiles(absl::string_view list) const;

  std::filesystem::path folder_;
  std::string request_;
  std::map<std::string, Digest> digests_;  // By path.
  Digest* digest_ = nullptr;
  std::set<std::filesystem::path, std::greater<>> new_folders_;
  std::deque<PendingFile> files_;
};

// Into the folder `out` or, if that has the format's extension, into that file.
absl::StatusOr<size_t> WriteOutput(const std::vector<BundleFile>& files,
                                   const Format& format, const std::string& out,
                                   const std::string& request = "");

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_OUTPUT_FILES_H_
