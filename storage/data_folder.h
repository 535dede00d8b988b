#ifndef TUNEBANK_STORAGE_DATA_FOLDER_H_
#define TUNEBANK_STORAGE_DATA_FOLDER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace tunebank {

// The folder that a server keeps everything in, held by one server at a time.
class DataFolder {
 public:
  // What this release writes, and the newest that it reads.
  static constexpr int kFormatVersion = 2;

  // Takes the folder until destruction, and sets it up if it is new.
  // FailedPrecondition, with nothing changed, if another server has it or it is
  // in a newer format.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(
      const std::filesystem::path& path);

  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  // Where the engine keeps its files. Only its owner can enter it.
  std::filesystem::path database() const { return path_ / "db"; }

  // Made at the first start.
  const std::string& token() const { return token_; }

 private:
  DataFolder(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  absl::Status CheckOrWriteFormat() const;
  absl::Status ReadOrMakeToken();

  const std::filesystem::path path_;
  const int descriptor_;  // Of the folder itself; it carries the lock.
  std::string token_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_DATA_FOLDER_H_
