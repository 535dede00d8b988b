#include "storage/chunked_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// How many bytes at the start of `bytes` make up `wanted` units, or all of them
// if they hold fewer. Takes what it found off `wanted`.
size_t Measure(absl::string_view bytes, TextRange::Unit unit,
               uint64_t& wanted) {
  if (unit == TextRange::Unit::kBytes) {
    const size_t size = std::min<uint64_t>(wanted, bytes.size());
    wanted -= size;
    return size;
  }
  size_t size = 0;
  for (; wanted > 0; --wanted) {
    const size_t line_feed = bytes.find('\n', size);
    if (line_feed == absl::string_view::npos) return bytes.size();
    size = line_feed + 1;
  }
  return size;
}

// The first chunk that `range` needs. Takes the chunks before it off its skip.
uint64_t Seek(const ChunkedText& text, TextRange& range) {
  const bool in_bytes = range.unit == TextRange::Unit::kBytes;
  if (in_bytes && text.chunk_bytes() != 0) {
    const uint64_t chunk = range.skip / text.chunk_bytes();
    range.skip %= text.chunk_bytes();
    return chunk;
  }
  const auto& index = in_bytes ? text.ends() : text.line_feeds();
  const auto found = std::lower_bound(index.begin(), index.end(), range.skip);
  if (found != index.begin()) range.skip -= *std::prev(found);
  return found - index.begin();
}

}  // namespace

void AppendChunk(uint32_t chunk, absl::string_view bytes, ChunkedText& text) {
  const uint64_t line_feeds =
      FirstLineOfChunk(text, text.chunks_size()) + CountLineFeeds(bytes);
  text.add_chunks(chunk);
  text.add_line_feeds(line_feeds);
  text.set_line_count(line_feeds + (bytes.back() == '\n' ? 0 : 1));
  text.set_size_bytes(text.size_bytes() + bytes.size());
  if (text.chunk_bytes() == 0) text.add_ends(text.size_bytes());
}

uint64_t FirstLineOfChunk(const ChunkedText& text, int place) {
  return place == 0 ? 0 : text.line_feeds(place - 1);
}

TextWriter::TextWriter(Upload& upload, uint32_t chunk_bytes) : upload_(upload) {
  text_.set_chunk_bytes(chunk_bytes);
}

absl::Status TextWriter::Append(absl::string_view bytes) {
  while (!bytes.empty()) {
    const absl::string_view piece =
        bytes.substr(0, text_.chunk_bytes() - partial_chunk_.size());
    bytes.remove_prefix(piece.size());
    partial_chunk_.append(piece.data(), piece.size());
    if (partial_chunk_.size() == text_.chunk_bytes()) {
      RETURN_IF_ERROR(AddChunk(partial_chunk_));
      partial_chunk_.clear();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ChunkedText> TextWriter::Finish() && {
  if (!partial_chunk_.empty()) RETURN_IF_ERROR(AddChunk(partial_chunk_));
  return std::move(text_);
}

absl::Status TextWriter::AddChunk(absl::string_view bytes) {
  ASSIGN_OR_RETURN(const uint32_t chunk, upload_.AddChunk(bytes));
  AppendChunk(chunk, bytes, text_);
  return absl::OkStatus();
}

absl::Status ReadText(const Reader& reader, absl::string_view upload,
                      const ChunkedText& text, TextRange range, ByteSink sink) {
  const auto chunk_count = static_cast<uint64_t>(text.chunks_size());
  for (uint64_t i = Seek(text, range); i < chunk_count && range.count > 0;
       ++i) {
    ASSIGN_OR_RETURN(
        const std::string chunk,
        ReadChunk(reader, upload, text.chunks(static_cast<int>(i))));
    absl::string_view piece = chunk;
    piece.remove_prefix(Measure(piece, range.unit, range.skip));
    piece = piece.substr(0, Measure(piece, range.unit, range.count));
    if (!piece.empty()) RETURN_IF_ERROR(sink(piece));
  }
  return absl::OkStatus();
}

absl::Status ReadWholeLines(const Reader& reader, absl::string_view upload,
                            const ChunkedText& text, TextRange range,
                            ByteSink sink) {
  std::string unfinished;
  RETURN_IF_ERROR(
      ReadText(reader, upload, text, range, [&](absl::string_view piece) {
        if (!unfinished.empty()) {
          const absl::string_view end = piece.substr(0, piece.find('\n'));
          absl::StrAppend(&unfinished,
                          end.substr(0, limits::kTraceLineBytes -
                                            std::min(limits::kTraceLineBytes,
                                                     unfinished.size())));
          if (end.size() == piece.size()) return absl::OkStatus();
          piece.remove_prefix(end.size() + 1);
          RETURN_IF_ERROR(sink(unfinished += '\n'));
        }
        const size_t whole = piece.rfind('\n') + 1;
        unfinished = std::string(piece.substr(whole));
        return whole == 0 ? absl::OkStatus() : sink(piece.substr(0, whole));
      }));
  return unfinished.empty() ? absl::OkStatus() : sink(unfinished);
}

}  // namespace tunebank
