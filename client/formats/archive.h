// Tar and zip archives and compressed files, through libarchive. Errors are
// InvalidArgument for a damaged file, and name it.

#ifndef TUNEBANK_CLIENT_FORMATS_ARCHIVE_H_
#define TUNEBANK_CLIENT_FORMATS_ARCHIVE_H_

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "util/files.h"

namespace tunebank {

// By the file's name: .tar, .tgz, .tar.gz, .tar.xz, .tar.zst or .zip.
bool IsArchive(const std::filesystem::path& path);

// By the file's name: .gz, .xz or .zst. An archive may be too.
bool IsCompressed(const std::filesystem::path& path);

// `path` without those endings.
std::filesystem::path UnpackedName(const std::filesystem::path& path);

// Streams a file, unpacked if IsCompressed.
absl::Status ReadUnpacked(const std::filesystem::path& path, ByteSink sink);

// Writes the members that are `wanted` into an empty `folder`, as plain files.
// It refuses an archive with a name that leads outside, a wanted member that is
// a symbolic link or comes twice, or more than the limits allow.
absl::Status ExtractArchive(
    const std::filesystem::path& path, const std::filesystem::path& folder,
    absl::FunctionRef<bool(const std::filesystem::path& member)> wanted);

// The same for a compressed file, which becomes `target`.
absl::Status ExtractFile(const std::filesystem::path& path,
                         const std::filesystem::path& target);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_ARCHIVE_H_
