#include "storage/trace_table.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "storage/counters.h"
#include "storage/upload.h"
#include "util/text.h"

namespace tunebank {

TraceTable::Owner TraceTable::Owner::OfKey(const KeyParts& canonical_key) {
  std::string encoded = "k";
  canonical_key.AppendEncoded(encoded);
  return Owner(std::move(encoded));
}

TraceTable::Owner TraceTable::Owner::OfBundle(absl::string_view name,
                                              uint32_t version) {
  return Owner(absl::StrCat("b", name, kSeparator, version));
}

void TraceTable::Add(absl::Span<const TraceRecord> traces, Batch& batch) const {
  int64_t bytes = 0;
  for (const TraceRecord& trace : traces) {
    Put(trace, batch);
    bytes += static_cast<int64_t>(trace.text().size_bytes());
  }
  CountTraces(name_space_, std::ssize(traces), bytes, batch);
}

void TraceTable::Update(const TraceRecord& trace, uint64_t stored_bytes,
                        Batch& batch) const {
  Put(trace, batch);
  CountTraces(name_space_, 0,
              static_cast<int64_t>(trace.info().size_bytes() - stored_bytes),
              batch);
}

void TraceTable::Put(const TraceRecord& trace, Batch& batch) const {
  v1::TraceInfo info = trace.info();
  info.clear_findings();
  batch.Put(Space::kRecords, RecordKey(info.id()), trace.SerializeAsString());
  for (std::string& key : IndexKeys(trace))
    batch.Put(Space::kRecords, std::move(key), info.SerializeAsString());
}

void TraceTable::Delete(const TraceRecord& trace, Batch& batch) const {
  batch.Delete(Space::kRecords, RecordKey(trace.info().id()));
  for (std::string& key : IndexKeys(trace))
    batch.Delete(Space::kRecords, std::move(key));
  CountTraces(name_space_, -1, -static_cast<int64_t>(trace.text().size_bytes()),
              batch);
}

void TraceTable::Expire(TraceRecord trace, Batch& batch) const {
  for (const auto* chunks : {&trace.text().chunks(), &trace.filter_chunks()}) {
    for (const uint32_t chunk : *chunks)
      DeleteChunk(trace.upload(), chunk, batch);
  }
  CountTraces(name_space_, 0, -static_cast<int64_t>(trace.text().size_bytes()),
              batch);
  trace.clear_text();
  trace.clear_filter_chunks();
  trace.mutable_info()->set_state(v1::TRACE_EXPIRED);
  Put(trace, batch);
}

absl::StatusOr<TraceRecord> TraceTable::GetWithText(
    const Reader& reader, absl::string_view id) const {
  ASSIGN_OR_RETURN(TraceRecord trace, Get(reader, id));
  if (trace.info().state() != v1::TRACE_EXPIRED) return trace;
  return absl::NotFoundError(absl::StrCat(
      "the trace ", id, " has expired; only its findings are kept"));
}

std::vector<std::string> TraceTable::IndexKeys(const TraceRecord& trace) const {
  const v1::TraceInfo& info = trace.info();
  std::vector<std::string> keys = {IndexPrefix(Owner::Anyone())};
  if (info.has_key())
    keys.push_back(IndexPrefix(Owner::OfKey(KeyParts::Of(info.key()))));
  if (!info.bundle().empty())
    keys.push_back(
        IndexPrefix(Owner::OfBundle(info.bundle(), info.bundle_version())));
  for (std::string& key : keys) key += PositionOf(trace);
  return keys;
}

absl::StatusOr<TraceRecord> TraceTable::Get(const Reader& reader,
                                            absl::string_view id) const {
  ASSIGN_OR_RETURN(std::optional<TraceRecord> trace,
                   GetRecord<TraceRecord>(reader, RecordKey(id)));
  if (!trace.has_value()) {
    return absl::NotFoundError(absl::StrCat("there is no trace ", Quoted(id)));
  }
  return *std::move(trace);
}

absl::Status TraceTable::Scan(const Reader& reader, const Owner& owner,
                              absl::string_view after,
                              RecordVisitor<v1::TraceInfo> visit) const {
  return ScanRecords(reader, IndexPrefix(owner), after, visit);
}

std::string TraceTable::RecordKey(absl::string_view id) const {
  return absl::StrCat(TablePrefix(Table::kTraces, name_space_), id);
}

std::string TraceTable::IndexPrefix(const Owner& owner) const {
  return absl::StrCat(TablePrefix(Table::kTracesByOwner, name_space_),
                      owner.encoded(), kSeparator);
}

}  // namespace tunebank
