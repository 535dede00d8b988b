#ifndef TUNEBANK_PROTO_BACKUP_FILE_H_
#define TUNEBANK_PROTO_BACKUP_FILE_H_

// A backup as a file; docs/storage.md gives its format. File errors are those
// of util/files.h.

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tunebank/v1/admin.pb.h"

namespace tunebank {

using BackupSink = absl::FunctionRef<absl::Status(const v1::BackupPart&)>;
// Gives the sink each part of a backup.
using BackupSource = absl::FunctionRef<absl::Status(BackupSink)>;

// The file is private, and appears only when it is whole. Returns how many
// records it has.
absl::StatusOr<uint64_t> WriteBackupFile(const std::filesystem::path& path,
                                         BackupSource source);

// InvalidArgument if the file is damaged, cut short or from a later release,
// which may show only at its end.
absl::Status ReadBackupFile(const std::filesystem::path& path, BackupSink sink);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_BACKUP_FILE_H_
