#include "client/cpp/bundle_file.h"

#include <bit>
#include <cstdint>
#include <fstream>
#include <string>

#include "proto/limits.h"
#include "util/compression.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/hash.h"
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

absl::StatusOr<std::string> ReadBytes(std::istream& in, size_t size) {
  std::string bytes(size, '\0');
  if (in.read(bytes.data(), static_cast<std::streamsize>(size))) return bytes;
  return BadInput("the file is truncated");
}

absl::StatusOr<uint32_t> ReadNumber(std::istream& in) {
  uint32_t number = 0;
  ASSIGN_OR_RETURN(const std::string bytes, ReadBytes(in, sizeof(number)));
  bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

absl::Status ReadMessages(std::istream& in,
                          MessageSink<v1::PullBundleResponse> sink) {
  if (ReadBytes(in, kMagic.size()).value_or("") != kMagic) {
    return BadInput("this is not a .tunebundle file");
  }
  ASSIGN_OR_RETURN(const uint32_t version, ReadNumber(in));
  if (version != kFileVersion) {
    return BadInput("the file has format version ", version,
                    ", and this release reads ", kFileVersion,
                    "; upgrade Tunebank");
  }
  const auto damaged = [] { return BadInput("the file is damaged"); };
  Digest digest;
  v1::PullBundleResponse message;
  while (true) {
    ASSIGN_OR_RETURN(const uint32_t size, ReadNumber(in));
    if (size == 0) break;
    if (size > 2 * limits::kMessageBytes) return damaged();
    ASSIGN_OR_RETURN(const std::string frame, ReadBytes(in, size));
    digest.Add(frame);
    const absl::StatusOr<std::string> bytes =
        Decompress(frame, limits::kMessageBytes);
    if (!bytes.ok() || !message.ParseFromString(*bytes)) return damaged();
    RETURN_IF_ERROR(sink(message));
  }
  ASSIGN_OR_RETURN(const std::string stated,
                   ReadBytes(in, digest.Hex().size()));
  if (stated != digest.Hex() || in.peek() != EOF) return damaged();
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteBundleFile(const std::filesystem::path& path,
                             BundleSource source) {
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path));
  RETURN_IF_ERROR(
      file.Append(absl::StrCat(kMagic, EncodeNumber(kFileVersion))));
  Digest digest;
  RETURN_IF_ERROR(source([&](v1::PullBundleResponse& message) {
    const std::string frame = Compress(message.SerializeAsString());
    digest.Add(frame);
    return file.Append(EncodeNumber(frame.size()) + frame);
  }));
  RETURN_IF_ERROR(file.Append(EncodeNumber(0) + digest.Hex()));
  return file.Commit();
}

absl::Status ReadBundleFile(const std::filesystem::path& path,
                            MessageSink<v1::PullBundleResponse> sink) {
  std::ifstream in(path, std::ios::binary);
  if (!in) return FileError(path);
  return At(Printable(path.string()), ReadMessages(in, sink));
}

}  // namespace tunebank
