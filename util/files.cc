#include "util/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "util/errors.h"
#include "util/random.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

absl::Status FileError(const std::filesystem::path& path, int number) {
  return absl::FailedPreconditionError(absl::StrCat(
      Printable(path.string()), ": ", std::generic_category().message(number)));
}

bool Exists(const std::filesystem::path& path) {
  return access(path.c_str(), F_OK) == 0;
}

bool AreSameFile(int descriptor, int other) {
  struct stat a = {};
  struct stat b = {};
  return fstat(descriptor, &a) == 0 && fstat(other, &b) == 0 &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

uint64_t FileSize(const std::filesystem::path& path) {
  std::error_code error;
  const uint64_t size = file_size(path, error);
  return error ? 0 : size;
}

absl::Status ReadPieces(const std::filesystem::path& path, ByteSink sink) {
  constexpr size_t kPieceBytes = size_t{256} << 10;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return FileError(path);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  const auto buffer = std::make_unique_for_overwrite<char[]>(kPieceBytes);
  while (true) {
    const ssize_t size = read(descriptor, buffer.get(), kPieceBytes);
    if (size == 0) return absl::OkStatus();
    if (size > 0) {
      RETURN_IF_ERROR(sink({buffer.get(), static_cast<size_t>(size)}));
    } else if (errno != EINTR) {
      return FileError(path);
    }
  }
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     uint64_t max_bytes) {
  const auto check_size = [&](uint64_t size) {
    return size <= max_bytes ? absl::OkStatus()
                             : BadInput(Printable(path.string()),
                                        ": larger than the limit of ",
                                        FormatBytes(max_bytes));
  };
  const uint64_t expected = FileSize(path);
  RETURN_IF_ERROR(check_size(expected));
  std::string content;
  content.reserve(expected);
  RETURN_IF_ERROR(ReadPieces(path, [&](absl::string_view piece) {
    content.append(piece.data(), piece.size());
    return check_size(content.size());
  }));
  return content;
}

absl::StatusOr<PendingFile> PendingFile::Create(std::filesystem::path path,
                                                Access access) {
  const std::filesystem::path folder = path.parent_path();
  std::error_code error;
  if (is_directory(path, error)) return FileError(path, EISDIR);
  // Renaming would replace a link, a pipe or a device, not write to it.
  if (const auto old = symlink_status(path, error);
      exists(old) && !is_regular_file(old))
    return BadInput(Printable(path.string()),
                    ": not a regular file, so it is not replaced");
  error.clear();
  if (!folder.empty()) create_directories(folder, error);
  if (error) return FileError(folder, error.value());
  std::filesystem::path temporary = folder / (".tunebank-" + RandomHex(8));
  const int descriptor =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
           access == Access::kPrivate ? 0600 : 0666);
  if (descriptor < 0) return FileError(path);
  return PendingFile(std::move(path), std::move(temporary), descriptor);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      descriptor_(std::exchange(other.descriptor_, -1)) {}

PendingFile::~PendingFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status PendingFile::Append(absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(descriptor_, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (errno != EINTR) {
      return FileError(path_);
    }
  }
  return absl::OkStatus();
}

absl::Status PendingFile::Close() {
  if (descriptor_ < 0) return absl::OkStatus();
  if (fdatasync(descriptor_) != 0 ||
      close(std::exchange(descriptor_, -1)) != 0) {
    return FileError(path_);
  }
  return absl::OkStatus();
}

absl::Status PendingFile::Commit() {
  RETURN_IF_ERROR(Close());
  if (rename(temporary_.c_str(), path_.c_str()) != 0) return FileError(path_);
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status WriteFile(const std::filesystem::path& path,
                       absl::string_view content, PendingFile::Access access) {
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path, access));
  RETURN_IF_ERROR(file.Append(content));
  return file.Commit();
}

}  // namespace tunebank
