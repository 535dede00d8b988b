#include "client/cpp/bundle_file.h"

#include <zlib.h>

#include <bit>
#include <cstdint>
#include <fstream>
#include <string>

#include "proto/limits.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr absl::string_view kMagic = "TUNEBUNDLE\r\n";
constexpr uint32_t kFileVersion = 1;

std::string EncodeNumber(uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

// The file uses zlib, not Zstandard, because every Python can read that.
const Bytef* ZlibBytes(absl::string_view bytes) {
  return reinterpret_cast<const Bytef*>(bytes.data());
}

std::string EncodeFrame(const v1::PullBundleResponse& message) {
  const std::string bytes = message.SerializeAsString();
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size, ZlibBytes(bytes),
            bytes.size(), Z_BEST_SPEED);
  packed.resize(size);
  return absl::StrCat(EncodeNumber(size), EncodeNumber(bytes.size()), packed);
}

class BundleFileReader {
 public:
  explicit BundleFileReader(std::istream& in) : in_(in) {}

  absl::Status ReadAll(MessageSink<v1::PullBundleResponse> sink) {
    if (ReadBytes(kMagic.size()).value_or("") != kMagic)
      return BadInput("this is not a .tunebundle file");
    ASSIGN_OR_RETURN(const uint32_t version, ReadNumber());
    if (version != kFileVersion) {
      return BadInput("the file has format version ", version,
                      ", and this release reads ", kFileVersion,
                      "; upgrade Tunebank");
    }
    for (v1::PullBundleResponse message;;) {
      ASSIGN_OR_RETURN(const uint32_t packed_size, ReadNumber());
      if (packed_size == 0) break;
      RETURN_IF_ERROR(ReadFrame(packed_size, message));
      RETURN_IF_ERROR(sink(message));
    }
    const uLong computed = checksum_;
    ASSIGN_OR_RETURN(const uint32_t stated, ReadNumber());
    return stated == computed && in_.peek() == EOF ? absl::OkStatus()
                                                   : Damaged();
  }

 private:
  static absl::Status Damaged() { return BadInput("the file is damaged"); }

  absl::Status ReadFrame(uint32_t packed_size,
                         v1::PullBundleResponse& message) {
    ASSIGN_OR_RETURN(uLongf size, ReadNumber());
    if (packed_size > 2 * limits::kMessageBytes || size > limits::kMessageBytes)
      return Damaged();
    ASSIGN_OR_RETURN(const std::string packed, ReadBytes(packed_size));
    std::string bytes(size, '\0');
    const bool whole = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                  ZlibBytes(packed), packed.size()) == Z_OK;
    return whole && message.ParseFromString(bytes) ? absl::OkStatus()
                                                   : Damaged();
  }

  absl::StatusOr<std::string> ReadBytes(size_t size) {
    std::string bytes(size, '\0');
    if (!in_.read(bytes.data(), static_cast<std::streamsize>(size)))
      return BadInput("the file is truncated");
    checksum_ = crc32_z(checksum_, ZlibBytes(bytes), size);
    return bytes;
  }

  absl::StatusOr<uint32_t> ReadNumber() {
    uint32_t number = 0;
    ASSIGN_OR_RETURN(const std::string bytes, ReadBytes(sizeof(number)));
    bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }

  std::istream& in_;
  uLong checksum_ = 0;
};

}  // namespace

absl::StatusOr<v1::BundleInfo> SaveBundleFile(
    Connection& connection, const v1::BundleRef& ref,
    const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const v1::BundleInfo info, connection.Call(ref));
  v1::BundleRef pinned = ref;
  pinned.clear_tag();
  pinned.set_version(info.version());
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path));
  uLong checksum = 0;
  const auto write = [&](const std::string& bytes) {
    checksum = crc32_z(checksum, ZlibBytes(bytes), bytes.size());
    return file.Append(bytes);
  };
  RETURN_IF_ERROR(write(absl::StrCat(kMagic, EncodeNumber(kFileVersion))));
  RETURN_IF_ERROR(
      connection.PullBundle(pinned, [&](v1::PullBundleResponse& message) {
        return write(EncodeFrame(message));
      }));
  RETURN_IF_ERROR(
      connection.FetchBundle(pinned, [&](v1::FetchBundleResponse& fetched) {
        v1::PullBundleResponse message;
        message.mutable_block()->Swap(fetched.mutable_block());
        return write(EncodeFrame(message));
      }));
  RETURN_IF_ERROR(write(EncodeNumber(0)));
  RETURN_IF_ERROR(file.Append(EncodeNumber(checksum)));
  RETURN_IF_ERROR(file.Commit());
  return info;
}

absl::Status ReadBundleFile(const std::filesystem::path& path,
                            MessageSink<v1::PullBundleResponse> sink) {
  std::ifstream in(path, std::ios::binary);
  if (!in) return FileError(path);
  return At(Printable(path.string()), BundleFileReader(in).ReadAll(sink));
}

}  // namespace tunebank
