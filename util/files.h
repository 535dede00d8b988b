// Reading and writing files. Errors are FailedPrecondition unless stated, and
// name the path and the system's reason.

#ifndef TUNEBANK_UTIL_FILES_H_
#define TUNEBANK_UTIL_FILES_H_

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// Receives a stream of bytes, piece by piece. An error stops the stream.
using ByteSink = absl::FunctionRef<absl::Status(absl::string_view)>;

// The error for the system's error `number` at `path`.
absl::Status FileError(const std::filesystem::path& path, int number = errno);

// False also if that cannot be told.
bool Exists(const std::filesystem::path& path);

// Whether two descriptors lead to one file, pipe or terminal.
bool AreSameFile(int descriptor, int other);

// 0 for a pipe, or if the size cannot be told.
uint64_t FileSize(const std::filesystem::path& path);

// Streams a file or a pipe.
absl::Status ReadPieces(const std::filesystem::path& path, ByteSink sink);

// InvalidArgument if the file is past `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     uint64_t max_bytes);

// A file that appears under its name only when it is whole. Unless Commit
// succeeds, the destructor leaves the name as it was. Not thread-safe.
class PendingFile {
 public:
  enum class Access {
    kShared,   // As the umask allows.
    kPrivate,  // Mode 0600.
  };

  // Makes the folders on the way to `path`.
  static absl::StatusOr<PendingFile> Create(std::filesystem::path path,
                                            Access access = Access::kShared);

  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  absl::Status Append(absl::string_view bytes);

  // Flushes the content to disk and gives up the descriptor. Optional.
  absl::Status Close();

  absl::Status Commit();

 private:
  PendingFile(std::filesystem::path path, std::filesystem::path temporary,
              int descriptor)
      : path_(std::move(path)),
        temporary_(std::move(temporary)),
        descriptor_(descriptor) {}

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // Empty once committed.
  int descriptor_;                   // -1 once closed.
};

// Replaces a file in one step.
absl::Status WriteFile(
    const std::filesystem::path& path, absl::string_view content,
    PendingFile::Access access = PendingFile::Access::kShared);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_FILES_H_
