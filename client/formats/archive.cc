#include "client/formats/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <fstream>
#include <memory>
#include <string>
#include <system_error>

#include "absl/strings/match.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

bool HasEnding(const std::filesystem::path& path, absl::string_view ending) {
  return absl::EndsWithIgnoreCase(path.string(), ending);
}

class ArchiveReader {
 public:
  ArchiveReader(const std::filesystem::path& path, bool has_members)
      : path_(path) {
    // Or libarchive cannot give a name that is not ASCII.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    if (has_members) {
      archive_read_support_format_tar(archive_.get());
      archive_read_support_format_zip_seekable(archive_.get());
    } else {
      archive_read_support_format_raw(archive_.get());
      archive_read_support_format_empty(archive_.get());
    }
  }

  absl::Status Open() {
    if (!Exists(path_)) return FileError(path_);
    return archive_read_open_filename(archive_.get(), path_.c_str(),
                                      limits::kPieceBytes) == ARCHIVE_OK
               ? absl::OkStatus()
               : Damaged();
  }

  // Null after the last.
  absl::StatusOr<archive_entry*> NextMember() {
    archive_entry* member = nullptr;
    const int result = archive_read_next_header(archive_.get(), &member);
    if (result == ARCHIVE_EOF) {
      // libarchive lets a tar file end without its closing block.
      const bool is_tar = (archive_format(archive_.get()) &
                           ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
      if (is_tar && archive_filter_bytes(archive_.get(), 0) ==
                        archive_read_header_position(archive_.get()))
        return Refuse("it is damaged or truncated: its end is missing");
      return nullptr;
    }
    if (result != ARCHIVE_OK || archive_entry_pathname(member) == nullptr)
      return Damaged();
    return member;
  }

  absl::Status ReadMember(ByteSink sink) {
    for (la_ssize_t size = 0;
         (size = archive_read_data(archive_.get(), buffer_.data(),
                                   buffer_.size())) != 0;) {
      if (size < 0) return Damaged();
      RETURN_IF_ERROR(sink({buffer_.data(), static_cast<size_t>(size)}));
    }
    return absl::OkStatus();
  }

  absl::Status SaveMember(const std::filesystem::path& target) {
    std::error_code error;
    create_directories(target.parent_path(), error);
    std::ofstream out(target, std::ios::binary);
    RETURN_IF_ERROR(ReadMember([&](absl::string_view piece) {
      RETURN_IF_ERROR(Count(piece.size()));
      out.write(piece.data(), static_cast<std::streamsize>(piece.size()));
      return absl::OkStatus();
    }));
    return out.flush() ? absl::OkStatus() : FileError(target);
  }

  absl::Status Count(uint64_t bytes) {
    unpacked_bytes_ += bytes;
    return unpacked_bytes_ <= limits::kUnpackedBytes
               ? absl::OkStatus()
               : Refuse("it unpacks to more than the limit of " +
                        FormatBytes(limits::kUnpackedBytes));
  }

  absl::Status Refuse(absl::string_view cause) const {
    return BadInput(Printable(path_.string()), ": ", cause);
  }

 private:
  absl::Status Damaged() const {
    const char* cause = archive_error_string(archive_.get());
    return Refuse(
        absl::StrCat("it is damaged or truncated: ",
                     Printable(cause == nullptr ? "unknown" : cause)));
  }

  const std::filesystem::path path_;
  const std::unique_ptr<archive, decltype(&archive_read_free)> archive_{
      archive_read_new(), archive_read_free};
  std::string buffer_ = std::string(limits::kPieceBytes, '\0');
  uint64_t unpacked_bytes_ = 0;
};

// A member's name as a path that stays inside. Empty for the top folder.
absl::StatusOr<std::filesystem::path> PathInside(const char* name) {
  std::filesystem::path path;
  for (const std::filesystem::path& step : std::filesystem::path(name)) {
    if (step != "." && !step.empty()) path /= step;
  }
  if (!path.empty()) RETURN_IF_ERROR(CheckRelativePath(path.string()));
  return path;
}

absl::Status ExtractMember(ArchiveReader& reader, archive_entry* member,
                           const std::filesystem::path& folder,
                           const std::filesystem::path& name) {
  if (Exists(folder / name))
    return reader.Refuse(Quoted(name.string()) + " is in it twice");
  if (const char* other = archive_entry_hardlink(member)) {
    const absl::StatusOr<std::filesystem::path> source = PathInside(other);
    std::error_code error;
    create_directories((folder / name).parent_path(), error);
    if (source.ok() && copy_file(folder / *source, folder / name, error))
      return reader.Count(FileSize(folder / name));
  } else if (archive_entry_filetype(member) == AE_IFREG) {
    return reader.SaveMember(folder / name);
  }
  return reader.Refuse(Quoted(name.string()) +
                       " is a link or a device; pack the file itself");
}

}  // namespace

bool IsArchive(const std::filesystem::path& path) {
  return HasEnding(path, ".zip") || HasEnding(path, ".tgz") ||
         HasEnding(IsCompressed(path) ? path.stem() : path, ".tar");
}

bool IsCompressed(const std::filesystem::path& path) {
  return HasEnding(path, ".gz") || HasEnding(path, ".xz") ||
         HasEnding(path, ".zst");
}

std::filesystem::path UnpackedName(const std::filesystem::path& path) {
  std::filesystem::path name = path;
  if (IsCompressed(name)) name.replace_extension();
  if (IsArchive(name)) name.replace_extension();
  return name;
}

absl::Status ReadUnpacked(const std::filesystem::path& path, ByteSink sink) {
  if (!IsCompressed(path)) return ReadPieces(path, sink);
  ArchiveReader reader(path, /*has_members=*/false);
  RETURN_IF_ERROR(reader.Open());
  ASSIGN_OR_RETURN(const archive_entry* content, reader.NextMember());
  return content == nullptr ? absl::OkStatus() : reader.ReadMember(sink);
}

absl::Status ExtractArchive(
    const std::filesystem::path& path, const std::filesystem::path& folder,
    absl::FunctionRef<bool(const std::filesystem::path& member)> wanted) {
  ArchiveReader reader(path, /*has_members=*/true);
  RETURN_IF_ERROR(reader.Open());
  for (size_t count = 0; count <= limits::kArchiveMembers; ++count) {
    ASSIGN_OR_RETURN(archive_entry * member, reader.NextMember());
    if (member == nullptr) return absl::OkStatus();
    const absl::StatusOr<std::filesystem::path> name =
        PathInside(archive_entry_pathname(member));
    if (!name.ok()) return reader.Refuse(name.status().message());
    if (archive_entry_filetype(member) != AE_IFDIR && wanted(*name))
      RETURN_IF_ERROR(ExtractMember(reader, member, folder, *name));
  }
  return reader.Refuse(absl::StrCat("it has more than the limit of ",
                                    limits::kArchiveMembers, " members"));
}

absl::Status ExtractFile(const std::filesystem::path& path,
                         const std::filesystem::path& target) {
  ArchiveReader reader(path, /*has_members=*/false);
  RETURN_IF_ERROR(reader.Open());
  ASSIGN_OR_RETURN(const archive_entry* content, reader.NextMember());
  return content == nullptr ? WriteFile(target, "") : reader.SaveMember(target);
}

}  // namespace tunebank
