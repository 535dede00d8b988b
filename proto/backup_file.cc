#include "proto/backup_file.h"

#include <fstream>
#include <optional>
#include <string>

#include "proto/limits.h"
#include "util/compression.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// The last line has the format version of the records.
constexpr absl::string_view kBackupMagic = "TUNEBANK BACKUP\n2\n";
constexpr absl::string_view kFormat1BackupMagic = "TUNEBANK BACKUP\n1\n";
constexpr size_t kBackupPartBytes = 2 * limits::kMessageBytes;

}  // namespace

absl::StatusOr<uint64_t> WriteBackupFile(const std::filesystem::path& path,
                                         BackupSource source) {
  ASSIGN_OR_RETURN(PendingFile file,
                   PendingFile::Create(path, PendingFile::Access::kPrivate));
  RETURN_IF_ERROR(file.Append(kBackupMagic));
  std::optional<uint64_t> count;
  RETURN_IF_ERROR(source([&](const v1::BackupPart& part) {
    if (part.has_record_count()) count = part.record_count();
    const std::string frame = Compress(part.SerializeAsString());
    const auto size = static_cast<uint32_t>(frame.size());
    RETURN_IF_ERROR(
        file.Append({reinterpret_cast<const char*>(&size), sizeof(size)}));
    return file.Append(frame);
  }));
  if (!count.has_value()) return absl::UnavailableError("the backup broke off");
  RETURN_IF_ERROR(file.Commit());
  return *count;
}

absl::Status ReadBackupFile(const std::filesystem::path& path,
                            BackupSink sink) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return FileError(path);
  std::string bytes;
  const auto read = [&](size_t size) {
    bytes.resize(size);
    return file.read(bytes.data(), static_cast<std::streamsize>(size)).good();
  };
  if (!read(kBackupMagic.size()) ||
      (bytes != kBackupMagic && bytes != kFormat1BackupMagic))
    return BadInput(path.string(),
                    " is not a backup, or is from a later release");
  uint64_t count = 0;
  for (v1::BackupPart part; !part.has_record_count();) {
    uint32_t size = 0;
    const bool is_whole =
        file.read(reinterpret_cast<char*>(&size), sizeof(size)) &&
        size <= kBackupPartBytes && read(size);
    const absl::StatusOr<std::string> content =
        is_whole ? Decompress(bytes, kBackupPartBytes)
                 : absl::DataLossError("");
    const bool is_sound = content.ok() && part.ParseFromString(*content);
    count += part.records_size();
    if (!is_sound || (part.has_record_count() &&
                      (part.record_count() != count || file.peek() != EOF)))
      return BadInput(path.string(), " is damaged or cut short");
    RETURN_IF_ERROR(sink(part));
  }
  return absl::OkStatus();
}

}  // namespace tunebank
