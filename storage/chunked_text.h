// Traces and bundle files are cut into chunks, with a line index, so that any
// range of bytes or lines is read without the rest.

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

// Puts the chunk that holds `bytes`, which are not empty, at the end of `text`.
void AppendChunk(uint32_t chunk, absl::string_view bytes, ChunkedText& text);

// The index, from 0, of the line that the chunk at `place` starts in.
uint64_t FirstLineOfChunk(const ChunkedText& text, int place);

// Writes any bytes into an upload, in chunks of one size. Not thread-safe.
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

// The same in whole lines, several at a time. A line past
// limits::kTraceLineBytes is cut there.
absl::Status ReadWholeLines(const Reader& reader, absl::string_view upload,
                            const ChunkedText& text, TextRange range,
                            ByteSink sink);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_CHUNKED_TEXT_H_
