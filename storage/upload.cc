#include "storage/upload.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "storage/records.h"
#include "util/compression.h"
#include "util/errors.h"
#include "util/random.h"

namespace tunebank {
namespace {

// Uploads belong to no namespace until they are claimed.
std::string MarkerKey(absl::string_view upload) {
  return absl::StrCat(TablePrefix(Table::kPendingUploads, ""), upload);
}

std::string ChunkKey(absl::string_view upload, uint32_t chunk) {
  return absl::StrCat(upload, Ascending(chunk));
}

absl::Status DeleteUnlessClaimed(Engine& engine, absl::string_view upload) {
  const std::string marker_key = MarkerKey(upload);
  return engine.Transact({marker_key}, [&](const Reader& reader, Batch& batch) {
    ASSIGN_OR_RETURN(const auto marker,
                     reader.Get(Space::kRecords, marker_key));
    if (!marker.has_value()) return absl::OkStatus();
    batch.Delete(Space::kRecords, marker_key);
    return reader.Scan(Space::kChunks, upload, "",
                       [&](absl::string_view number, absl::string_view) {
                         batch.Delete(Space::kChunks,
                                      absl::StrCat(upload, number));
                         return true;
                       });
  });
}

}  // namespace

Upload::Upload(Engine& engine, absl::Time now)
    : engine_(engine), id_(RandomHex(16)), marker_key_(MarkerKey(id_)) {
  PendingUpload marker;
  marker.set_expiry_unix_seconds(absl::ToUnixSeconds(now + kLifetime));
  buffered_.Put(Space::kRecords, marker_key_, marker.SerializeAsString());
}

Upload::~Upload() {
  // If this fails, the chunks go when they expire.
  if (staged_ && !claimed_) DeleteUnlessClaimed(engine_, id_).IgnoreError();
}

absl::StatusOr<uint32_t> Upload::AddChunk(absl::string_view bytes) {
  return AddFrame(Compress(bytes));
}

absl::StatusOr<uint32_t> Upload::AddFrame(std::string frame) {
  buffered_bytes_ += frame.size();
  buffered_.Put(Space::kChunks, ChunkKey(id_, chunk_count_), std::move(frame));
  // Small batches, because compilers' writes share the log with them.
  if (buffered_bytes_ >= limits::kPieceBytes) RETURN_IF_ERROR(Flush());
  return chunk_count_++;
}

absl::Status Upload::Flush() {
  if (buffered_.changes().empty()) return absl::OkStatus();
  if (staged_ && !claimed_) RETURN_IF_ERROR(CheckPending(engine_));
  staged_ = true;
  buffered_bytes_ = 0;
  return engine_.Stage(std::exchange(buffered_, {}));
}

absl::Status Upload::Claim(const Reader& reader, Batch& batch) const {
  if (claimed_) return absl::OkStatus();
  RETURN_IF_ERROR(CheckPending(reader));
  batch.Delete(Space::kRecords, marker_key_);
  return absl::OkStatus();
}

absl::Status Upload::CheckPending(const Reader& reader) const {
  ASSIGN_OR_RETURN(const auto marker, reader.Get(Space::kRecords, marker_key_));
  if (marker.has_value()) return absl::OkStatus();
  return absl::DeadlineExceededError(absl::StrCat(
      "the upload took more than ", absl::FormatDuration(kLifetime)));
}

absl::StatusOr<std::string> ReadChunk(const Reader& reader,
                                      absl::string_view upload,
                                      uint32_t chunk) {
  ASSIGN_OR_RETURN(const std::optional<std::string> frame,
                   reader.Get(Space::kChunks, ChunkKey(upload, chunk)));
  if (!frame.has_value())
    return absl::DataLossError("a stored chunk is missing");
  return Decompress(*frame, limits::kMessageBytes);
}

void DeleteChunk(absl::string_view upload, uint32_t chunk, Batch& batch) {
  batch.Delete(Space::kChunks, ChunkKey(upload, chunk));
}

absl::string_view UploadOfChunk(absl::string_view key) {
  return key.substr(0, key.size() - sizeof(uint64_t));
}

void ReleaseUpload(absl::string_view upload, Batch& batch) {
  batch.Put(Space::kRecords, MarkerKey(upload),
            PendingUpload().SerializeAsString());
}

absl::Status DeleteExpiredUploads(Engine& engine, absl::Time now) {
  std::vector<std::string> expired;
  RETURN_IF_ERROR(ScanRecords<PendingUpload>(
      engine, MarkerKey(""), "",
      [&](absl::string_view upload, const PendingUpload& marker) {
        if (absl::FromUnixSeconds(marker.expiry_unix_seconds()) <= now) {
          expired.emplace_back(upload);
        }
        return true;
      }));
  for (const std::string& upload : expired) {
    RETURN_IF_ERROR(DeleteUnlessClaimed(engine, upload));
  }
  return absl::OkStatus();
}

}  // namespace tunebank
