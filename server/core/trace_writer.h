#ifndef TUNEBANK_SERVER_CORE_TRACE_WRITER_H_
#define TUNEBANK_SERVER_CORE_TRACE_WRITER_H_

#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "logs/secrets.h"
#include "logs/summary.h"
#include "storage/records.pb.h"
#include "storage/upload.h"
#include "util/hash.h"

namespace tunebank {

enum class Secrets { kMask, kKeep };

// With a new id, and no owner yet. InvalidArgument for a bad name.
absl::StatusOr<v1::TraceInfo> NewTraceInfo(absl::string_view name,
                                           const v1::Origin& origin);

// A trace whose chunks are in an upload, waiting for its commit.
struct WrittenTrace {
  TraceRecord record;
  LogAccount account;
  // Chunks of earlier drafts, which the commit should delete.
  std::vector<uint32_t> obsolete_chunks;
  std::string digest;  // Of the stored text.
};

// Masks, summarises, indexes and compresses a trace as it arrives, in bounded
// memory. Its chunks end where lines do. Not thread-safe. InvalidArgument if
// the trace is too large; other errors are the upload's.
class TraceWriter {
 public:
  // `upload` must outlive the writer. It notes where `kernels` are named.
  TraceWriter(Upload& upload, v1::TraceInfo info, Secrets secrets,
              std::vector<std::string> kernels = {});

  absl::Status Append(absl::string_view bytes);

  // The whole lines so far, with only the findings that the record has.
  absl::StatusOr<WrittenTrace> Draft();

  absl::StatusOr<WrittenTrace> Finish() &&;

 private:
  struct Packed {
    std::string text;
    std::string frame;
    std::string filter;
  };

  // Masks and summarises `pending_` up to `end`, or its last line feed.
  void Clear(size_t end);
  void ClearWholeLines();
  // Makes a chunk of what has been cleared, on another thread.
  absl::Status Seal();
  absl::Status StorePacked();
  absl::Status StoreFilters();
  WrittenTrace Describe(const ChunkedText& text);

  Upload& upload_;
  const Secrets secrets_;
  SecretMasker masker_;
  LogSummary summary_;
  Digest digest_;
  uint64_t received_bytes_ = 0;

  TraceRecord record_;  // Its text has the sealed chunks.
  std::future<Packed> packing_;
  ChunkFilters filters_;

  // What follows the sealed chunks. Each of these is within the one before: the
  // part that is fit to store, and the part that drafts have stored.
  std::string pending_;
  size_t cleared_bytes_ = 0;
  size_t drafted_bytes_ = 0;
  struct DraftChunk {
    uint32_t chunk;
    size_t bytes;
  };
  std::vector<DraftChunk> draft_chunks_;
  std::vector<uint32_t> obsolete_chunks_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_WRITER_H_
