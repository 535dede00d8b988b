#include "storage/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "util/files.h"
#include "util/random.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

template <typename... Pieces>
absl::Status Unusable(const std::filesystem::path& path, const Pieces&... why) {
  return absl::FailedPreconditionError(absl::StrCat(path.string(), why...));
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(
    const std::filesystem::path& path) {
  std::error_code error;
  create_directories(path, error);
  if (error) return FileError(path, error.value());
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return FileError(path);
  auto folder = absl::WrapUnique(new DataFolder(path, descriptor));

  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK
               ? Unusable(
                     path,
                     " is in use by another tunebankd, which has locked it")
               : FileError(path);
  }
  RETURN_IF_ERROR(folder->CheckOrWriteFormat());
  RETURN_IF_ERROR(folder->ReadOrMakeToken());
  if ((mkdir(folder->database().c_str(), 0700) != 0 && errno != EEXIST) ||
      fsync(descriptor) != 0) {
    return FileError(folder->database());
  }
  return folder;
}

DataFolder::~DataFolder() { close(descriptor_); }

absl::Status DataFolder::CheckOrWriteFormat() const {
  const std::filesystem::path path = path_ / "FORMAT";
  if (!Exists(path)) {
    if (Exists(database())) {
      return Unusable(
          path_, " has a 'db' but no FORMAT file, so it is not Tunebank's");
    }
    return WriteFile(path, absl::StrCat(kFormatVersion, "\n"));
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kKiB));
  int version = 0;
  if (!absl::SimpleAtoi(text, &version) || version < 1) {
    return Unusable(path, " does not hold a format version");
  }
  if (version > kFormatVersion) {
    return Unusable(path_, " has format version ", version,
                    ", which is newer than this tunebankd's ", kFormatVersion,
                    "; upgrade tunebankd");
  }
  // Before any record is migrated, so that no earlier release opens them.
  return version == kFormatVersion
             ? absl::OkStatus()
             : WriteFile(path, absl::StrCat(kFormatVersion, "\n"));
}

absl::Status DataFolder::ReadOrMakeToken() {
  const std::filesystem::path path = path_ / "token";
  if (!Exists(path)) {
    token_ = "tb_" + RandomHex(24);
    return WriteFile(path, token_ + "\n", PendingFile::Access::kPrivate);
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kKiB));
  token_ = std::string(absl::StripAsciiWhitespace(text));
  if (token_.empty())
    return Unusable(path, " is empty; delete it to get a new token");
  return absl::OkStatus();
}

}  // namespace tunebank
