#include "server/core/traces.h"

#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/core/bundles.h"
#include "server/core/pager.h"
#include "server/core/winner.h"
#include "storage/trace_table.h"
#include "util/errors.h"
#include "util/random.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Writes the data of an upload, up to its commit.
absl::StatusOr<ChunkedText> ReceiveText(MessageSource<v1::AddTraceRequest> next,
                                        Upload& upload) {
  TextWriter writer(upload);
  uint64_t bytes = 0;
  for (v1::AddTraceRequest request; next(request);) {
    if (request.commit()) return std::move(writer).Finish();
    if (!request.has_data()) return BadInput("expected data or the commit");
    bytes += request.data().size();
    if (bytes > limits::kUploadBytes) {
      return BadInput("the trace is past the limit of ",
                      FormatBytes(limits::kUploadBytes));
    }
    RETURN_IF_ERROR(writer.Append(request.data()));
  }
  return EndedBeforeCommit();
}

TextRange RangeOf(const v1::ReadTraceRequest& request) {
  const v1::ReadTraceRequest::Range& asked =
      request.has_lines() ? request.lines() : request.bytes();
  TextRange range{.skip = asked.skip()};
  if (request.has_lines()) range.unit = TextRange::Unit::kLines;
  if (asked.count() != 0) range.count = asked.count();
  return range;
}

}  // namespace

absl::Status EndedBeforeCommit() {
  return BadInput("the upload ended before its commit, so nothing was stored");
}

absl::StatusOr<TraceRecord> MakeTraceRecord(absl::string_view name,
                                            const v1::Origin& origin,
                                            const Upload& upload,
                                            ChunkedText text) {
  RETURN_IF_ERROR(CheckLine("the trace's name", name, limits::kLabelBytes));
  TraceRecord trace;
  v1::TraceInfo& info = *trace.mutable_info();
  info.set_id(RandomHex(8));
  info.set_name(std::string(name.empty() ? "trace" : name));
  info.set_size_bytes(text.size_bytes());
  info.set_line_count(text.line_count());
  info.set_writer(origin.writer());
  info.set_unix_seconds(origin.unix_seconds());
  trace.set_upload(upload.id());
  trace.set_unix_micros(absl::ToUnixMicros(absl::Now()));
  *trace.mutable_text() = std::move(text);
  return trace;
}

absl::StatusOr<v1::TraceInfo> Traces::Add(
    const Caller& caller, MessageSource<v1::AddTraceRequest> next) {
  RETURN_IF_ERROR(caller.CheckMayWrite());
  v1::AddTraceRequest first;
  if (!next(first) || !first.has_header()) {
    return BadInput("an upload starts with its header");
  }
  const v1::AddTraceRequest::Header& header = first.header();
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(header.key()), header.environment()));
  v1::WriteOptions options;
  options.set_writer(header.writer());
  ASSIGN_OR_RETURN(const v1::Origin origin, MakeOrigin(options));

  Upload upload(engine_);
  ASSIGN_OR_RETURN(ChunkedText text, ReceiveText(next, upload));
  ASSIGN_OR_RETURN(TraceRecord trace, MakeTraceRecord(header.name(), origin,
                                                      upload, std::move(text)));
  selector.AddTo(*trace.mutable_info());
  RETURN_IF_ERROR(Commit(caller, selector, trace, upload));
  return trace.info();
}

absl::Status Traces::Commit(const Caller& caller, const Selector& selector,
                            const TraceRecord& trace, Upload& upload) {
  RETURN_IF_ERROR(upload.Flush());
  const auto ensure_entry = [&](size_t /*index*/, KeyRecord& record) {
    const int before = record.entries_size();
    FindOrAddEntry(record, selector.environment());
    return record.entries_size() != before;
  };
  const EntryTable::Update update(entries_, caller.name_space,
                                  {selector.key().encoded()});
  return engine_.Transact(
      {update.guarded().front(), upload.guarded()},
      [&](const Reader& reader, Batch& batch) {
        RETURN_IF_ERROR(upload.Claim(reader, batch));
        TraceTable(caller.name_space).Add({&trace, 1}, batch);
        return update.Apply(reader, ensure_entry, batch);
      });
}

absl::StatusOr<v1::TraceInfo> Traces::GetInfo(const Caller& caller,
                                              absl::string_view id) const {
  ASSIGN_OR_RETURN(const TraceRecord trace,
                   TraceTable(caller.name_space).Get(engine_, id));
  return trace.info();
}

absl::Status Traces::Read(const Caller& caller,
                          const v1::ReadTraceRequest& request,
                          ByteSink sink) const {
  ASSIGN_OR_RETURN(const TraceRecord trace,
                   TraceTable(caller.name_space).Get(engine_, request.id()));
  return ReadText(engine_, trace.upload(), trace.text(), RangeOf(request),
                  sink);
}

absl::StatusOr<v1::ListTracesResponse> Traces::List(
    const Caller& caller, const v1::ListTracesRequest& request) const {
  auto owner = TraceTable::Owner::Anyone();
  if (request.has_key()) {
    ASSIGN_OR_RETURN(const Key key, Key::Create(KeyParts::Of(request.key())));
    owner = TraceTable::Owner::OfKey(key.parts());
  } else if (request.has_bundle()) {
    ASSIGN_OR_RETURN(const v1::BundleInfo bundle,
                     ResolveBundle(engine_, caller, request.bundle()));
    owner = TraceTable::Owner::OfBundle(bundle.name(), bundle.version());
  }
  ASSIGN_OR_RETURN(Pager pager, Pager::Create(request.page(), owner.encoded()));
  v1::ListTracesResponse response;
  RETURN_IF_ERROR(TraceTable(caller.name_space)
                      .Scan(engine_, owner, pager.after(),
                            pager.Into(*response.mutable_traces())));
  response.set_next_page_token(pager.NextToken());
  return response;
}

}  // namespace tunebank
