#include "server/core/trace_writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "logs/search_pattern.h"
#include "proto/limits.h"
#include "server/core/background.h"
#include "storage/chunked_text.h"
#include "util/compression.h"
#include "util/errors.h"
#include "util/gram_filter.h"
#include "util/random.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Larger chunks compress better, and smaller ones open sooner.
constexpr size_t kTraceChunkBytes = limits::kMiB;
constexpr int kTraceCompressionLevel = 3;
// A chunk's compressed size tells how many distinct grams it has.
constexpr size_t kFrameBytesPerFilterByte = 6;
constexpr int kFiltersPerChunk = 16;
// A slow trace is sealed early, so that its record stays small.
constexpr size_t kMaxDraftChunks = 256;

// Refuses what would hide its secrets, and its findings.
absl::Status CheckIsText(absl::string_view start) {
  for (const absl::string_view mark :
       {"\x1F\x8B\x08", "\x28\xB5\x2F\xFD", "PK\x03\x04", "\xFD\x37zXZ",
        "\xFF\xFE", "\xFE\xFF"}) {
    if (absl::StartsWith(start, mark)) {
      return BadInput(
          "the trace is compressed or UTF-16, so its secrets cannot be masked; "
          "send it as plain UTF-8, or pass --keep-secrets");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TraceInfo> NewTraceInfo(absl::string_view name,
                                           const v1::Origin& origin) {
  RETURN_IF_ERROR(CheckLine("the trace's name", name, limits::kLabelBytes));
  v1::TraceInfo info;
  info.set_id(RandomHex(8));
  info.set_name(std::string(name.empty() ? "trace" : name));
  info.set_writer(origin.writer());
  info.set_unix_seconds(origin.unix_seconds());
  return info;
}

TraceWriter::TraceWriter(Upload& upload, v1::TraceInfo info, Secrets secrets,
                         std::vector<std::string> kernels)
    : upload_(upload), secrets_(secrets), summary_(std::move(kernels)) {
  *record_.mutable_info() = std::move(info);
  record_.set_upload(upload.id());
  record_.set_unix_micros(absl::ToUnixMicros(absl::Now()));
}

absl::Status TraceWriter::Append(absl::string_view bytes) {
  if (received_bytes_ == 0 && secrets_ == Secrets::kMask)
    RETURN_IF_ERROR(CheckIsText(bytes));
  received_bytes_ += bytes.size();
  if (received_bytes_ > limits::kUploadBytes) {
    return BadInput("the trace is past the limit of ",
                    FormatBytes(limits::kUploadBytes));
  }
  while (!bytes.empty()) {
    const absl::string_view piece = bytes.substr(0, limits::kPieceBytes);
    bytes.remove_prefix(piece.size());
    pending_.append(piece.data(), piece.size());
    if (pending_.size() < kTraceChunkBytes) continue;
    if (piece.find('\n') != absl::string_view::npos) ClearWholeLines();
    if (pending_.size() - cleared_bytes_ >
        limits::kTraceLineBytes + SecretMasker::kOverlapBytes) {
      ClearWholeLines();
      if (cleared_bytes_ == 0)
        Clear(pending_.size() - SecretMasker::kOverlapBytes);
    }
    RETURN_IF_ERROR(Seal());
  }
  return absl::OkStatus();
}

absl::StatusOr<WrittenTrace> TraceWriter::Draft() {
  ClearWholeLines();
  if (draft_chunks_.size() == kMaxDraftChunks) RETURN_IF_ERROR(Seal());
  RETURN_IF_ERROR(StorePacked());
  if (const size_t bytes = cleared_bytes_ - drafted_bytes_; bytes != 0) {
    ASSIGN_OR_RETURN(const uint32_t chunk,
                     upload_.AddChunk(absl::string_view(pending_).substr(
                         drafted_bytes_, bytes)));
    draft_chunks_.push_back({chunk, bytes});
    drafted_bytes_ = cleared_bytes_;
  }
  ChunkedText text = record_.text();
  absl::string_view rest = pending_;
  for (const auto [chunk, bytes] : draft_chunks_) {
    AppendChunk(chunk, rest.substr(0, bytes), text);
    rest.remove_prefix(bytes);
  }
  return Describe(text);
}

absl::StatusOr<WrittenTrace> TraceWriter::Finish() && {
  Clear(pending_.size());
  RETURN_IF_ERROR(Seal());
  RETURN_IF_ERROR(StorePacked());
  // A search reads a small trace as quickly as it would its filter.
  if (received_bytes_ > 16 * limits::kKiB) RETURN_IF_ERROR(StoreFilters());
  WrittenTrace trace = Describe(record_.text());
  trace.account = std::move(summary_).TakeAccount();
  trace.digest = digest_.Hex();
  return trace;
}

void TraceWriter::ClearWholeLines() {
  const void* last = memrchr(pending_.data() + cleared_bytes_, '\n',
                             pending_.size() - cleared_bytes_);
  if (last != nullptr)
    Clear(static_cast<const char*>(last) - pending_.data() + 1);
}

void TraceWriter::Clear(size_t end) {
  const absl::Span<char> text =
      absl::MakeSpan(pending_).subspan(cleared_bytes_);
  const size_t size = end - cleared_bytes_;
  if (size == 0) return;
  if (secrets_ == Secrets::kMask) {
    // A secret may reach past the cut in a line.
    masker_.Mask(text[size - 1] == '\n' ? text.first(size) : text, size);
  }
  summary_.Add({text.data(), size});
  digest_.Add({text.data(), size});
  cleared_bytes_ = end;
}

absl::Status TraceWriter::Seal() {
  if (cleared_bytes_ == 0) return absl::OkStatus();
  RETURN_IF_ERROR(StorePacked());
  std::string text = std::exchange(pending_, pending_.substr(cleared_bytes_));
  text.resize(std::exchange(cleared_bytes_, 0));
  drafted_bytes_ = 0;
  for (const DraftChunk& draft : std::exchange(draft_chunks_, {}))
    obsolete_chunks_.push_back(draft.chunk);

  const bool is_large = text.size() >= limits::kPieceBytes;
  if (is_large) pending_.reserve(kTraceChunkBytes + limits::kPieceBytes);
  auto pack = [text = std::move(text)]() mutable {
    std::string frame = Compress(text, kTraceCompressionLevel);
    std::string filter = MakeGramFilter(
        SearchableText(text), frame.size() / kFrameBytesPerFilterByte + 1);
    return Packed{std::move(text), std::move(frame), std::move(filter)};
  };
  packing_ = is_large ? RunInBackground(std::move(pack))
                      : std::async(std::launch::deferred, std::move(pack));
  return absl::OkStatus();
}

absl::Status TraceWriter::StorePacked() {
  if (!packing_.valid()) return absl::OkStatus();
  Packed packed = packing_.get();
  ASSIGN_OR_RETURN(const uint32_t chunk,
                   upload_.AddFrame(std::move(packed.frame)));
  AppendChunk(chunk, packed.text, *record_.mutable_text());
  filters_.add_filters(std::move(packed.filter));
  return filters_.filters_size() == kFiltersPerChunk ? StoreFilters()
                                                     : absl::OkStatus();
}

absl::Status TraceWriter::StoreFilters() {
  if (filters_.filters().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const uint32_t chunk,
      upload_.AddChunk(std::exchange(filters_, {}).SerializeAsString()));
  record_.add_filter_chunks(chunk);
  return absl::OkStatus();
}

WrittenTrace TraceWriter::Describe(const ChunkedText& text) {
  WrittenTrace trace = {.record = record_,
                        .obsolete_chunks = std::exchange(obsolete_chunks_, {})};
  *trace.record.mutable_text() = text;
  v1::TraceInfo& info = *trace.record.mutable_info();
  info.set_size_bytes(text.size_bytes());
  info.set_line_count(text.line_count());
  info.set_masked_secrets(masker_.count());
  summary_.Describe(info);
  trace.account.findings.assign(info.findings().begin(), info.findings().end());
  return trace;
}

}  // namespace tunebank
