// Traces and bundle files are cut into chunks of one size, with a line index,
// so that any range of bytes or lines is read without the rest.

#ifndef TUNEBANK_STORAGE_CHUNKED_TEXT_H_
#define TUNEBANK_STORAGE_CHUNKED_TEXT_H_

#include <cstdint>
#include <limits>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/limits.h"
#include "storage/engine/engine.h"
#include "storage/records.pb.h"
#include "storage/upload.h"
#include "util/files.h"

namespace tunebank {

// Writes any bytes into an upload. Not thread-safe.
class TextWriter {
 public:
  // `upload` must outlive the writer.
  explicit TextWriter(Upload& upload,
                      uint32_t chunk_bytes = limits::kPieceBytes);

  absl::Status Append(absl::string_view bytes);

  absl::StatusOr<ChunkedText> Finish() &&;

 private:
  absl::Status AddChunk(absl::string_view bytes);

  Upload& upload_;
  ChunkedText text_;
  std::string partial_chunk_;
};

struct TextRange {
  enum class Unit { kBytes, kLines };
  Unit unit = Unit::kBytes;
  uint64_t skip = 0;
  uint64_t count = std::numeric_limits<uint64_t>::max();
};

// Streams the part of `range` that lies within `text`.
absl::Status ReadText(const Reader& reader, absl::string_view upload,
                      const ChunkedText& text, TextRange range, ByteSink sink);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_CHUNKED_TEXT_H_
