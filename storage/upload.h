// Large content is staged as compressed chunks under an upload's id. It becomes
// visible when one transaction claims the upload and writes records that refer
// to it. An upload that nobody claims is deleted.

#ifndef TUNEBANK_STORAGE_UPLOAD_H_
#define TUNEBANK_STORAGE_UPLOAD_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Not thread-safe. Errors are the engine's, unless stated.
class Upload {
 public:
  // How long an upload may take.
  static constexpr absl::Duration kLifetime = absl::Hours(6);

  // `engine` must outlive the upload.
  explicit Upload(Engine& engine, absl::Time now = absl::Now());
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  // Deletes the chunks, unless a transaction has claimed them.
  ~Upload();

  const std::string& id() const { return id_; }

  // Compresses and stages `bytes`, and returns the chunk's number.
  absl::StatusOr<uint32_t> AddChunk(absl::string_view bytes);

  // The same, for what Compress has made.
  absl::StatusOr<uint32_t> AddFrame(std::string frame);

  // Stages what is still buffered. Call it before the claiming transaction.
  absl::Status Flush();

  // What the claiming transaction must guard.
  absl::string_view guarded() const { return marker_key_; }

  // Adds the claim to `batch`. DeadlineExceeded if the upload has expired.
  absl::Status Claim(const Reader& reader, Batch& batch) const;

  // For an upload that goes on after a transaction has claimed it.
  void NoteClaimed() { claimed_ = true; }

 private:
  absl::Status CheckPending(const Reader& reader) const;

  Engine& engine_;
  const std::string id_;
  const std::string marker_key_;
  Batch buffered_;
  size_t buffered_bytes_ = 0;
  uint32_t chunk_count_ = 0;
  bool staged_ = false;
  bool claimed_ = false;
};

// Uncompressed. DataLoss if the chunk is missing or damaged.
absl::StatusOr<std::string> ReadChunk(const Reader& reader,
                                      absl::string_view upload, uint32_t chunk);

void DeleteChunk(absl::string_view upload, uint32_t chunk, Batch& batch);

// The start of a key in Space::kChunks that may be an upload's id.
absl::string_view UploadOfChunk(absl::string_view key);

// Gives up a claim, so that DeleteExpiredUploads deletes the chunks.
void ReleaseUpload(absl::string_view upload, Batch& batch);

// Deletes the unclaimed uploads that had expired by `now`, which are those of
// a server that crashed and those that were released.
absl::Status DeleteExpiredUploads(Engine& engine, absl::Time now);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_UPLOAD_H_
