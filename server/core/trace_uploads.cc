#include "server/core/trace_uploads.h"

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "proto/arch.h"
#include "proto/limits.h"
#include "proto/selector.h"
#include "server/core/trace_links.h"
#include "server/core/trace_writer.h"
#include "storage/trace_table.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

using TraceHeader = v1::AddTraceRequest::Header;

// The entry that owns a trace, if any. Sets what the header says of the trace.
absl::StatusOr<std::optional<Selector>> ReadTraceHeader(
    const Caller& caller, const TraceHeader& header, v1::TraceInfo& info) {
  v1::WriteOptions options;
  options.set_writer(header.writer());
  ASSIGN_OR_RETURN(const v1::Origin origin, MakeOrigin(caller, options));
  ASSIGN_OR_RETURN(info, NewTraceInfo(header.name(), origin));
  if (std::cmp_greater(header.switches_size(), limits::kDebugSwitches)) {
    return BadInput("a trace may have ", limits::kDebugSwitches,
                    " switches at most");
  }
  for (const std::string& each : header.switches()) {
    RETURN_IF_ERROR(CheckLine("a switch", each, limits::kNameBytes));
    info.add_switches(each);
  }
  const v1::Key& key = header.key();
  if (!key.arch().empty()) {
    ASSIGN_OR_RETURN(const Target target, ParseTarget(key.arch()));
    info.add_archs(target.arch);
  }
  if (key.producer().empty() && key.kernel().empty() && key.signature().empty())
    return std::nullopt;
  ASSIGN_OR_RETURN(const Selector owner,
                   Selector::Create(KeyParts::Of(key), header.environment()));
  owner.AddTo(info);
  return owner;
}

// Commits one trace, and again each time that it has grown.
class TraceCommitter {
 public:
  TraceCommitter(Engine& engine, EntryTable& entries, const Caller& caller,
                 std::optional<Selector> owner)
      : engine_(engine),
        entries_(entries),
        caller_(caller),
        owner_(std::move(owner)),
        upload_(engine) {}

  Upload& upload() { return upload_; }

  absl::Status Commit(v1::TraceState state, WrittenTrace& trace) {
    v1::TraceInfo& info = *trace.record.mutable_info();
    if (state == v1::TRACE_LIVE && stored_bytes_ == info.size_bytes() &&
        trace.obsolete_chunks.empty())
      return absl::OkStatus();
    info.set_state(state);
    RETURN_IF_ERROR(upload_.Flush());
    std::vector<absl::string_view> keys;
    if (owner_.has_value() && !stored_bytes_.has_value())
      keys.emplace_back(owner_->key().encoded());
    const EntryTable::Update update(entries_, caller_.name_space, keys);
    std::vector<absl::string_view> guarded = update.guarded();
    guarded.push_back(upload_.guarded());
    RETURN_IF_ERROR(engine_.Transact(guarded, [&](const Reader& reader,
                                                  Batch& batch) {
      RETURN_IF_ERROR(upload_.Claim(reader, batch));
      // If this server was taken for dead, another may have removed the
      // trace.
      if (stored_bytes_.has_value())
        RETURN_IF_ERROR(TraceTable(caller_.name_space)
                            .GetWithText(reader, info.id())
                            .status());
      Write(trace, batch);
      return update.Apply(
          reader,
          [&](size_t /*index*/, KeyRecord& record, const Resolver&) {
            EntryRecord& entry = FindOrAddEntry(record, owner_->environment());
            const bool is_first = !entry.owns_traces();
            entry.set_owns_traces(true);
            return is_first;
          },
          batch);
    }));
    upload_.NoteClaimed();
    stored_bytes_ = info.size_bytes();
    return absl::OkStatus();
  }

 private:
  void Write(const WrittenTrace& trace, Batch& batch) const {
    const TraceTable table(caller_.name_space);
    if (stored_bytes_.has_value()) {
      table.Update(trace.record, *stored_bytes_, batch);
    } else {
      table.Add({&trace.record, 1}, batch);
    }
    for (const uint32_t chunk : trace.obsolete_chunks)
      DeleteChunk(upload_.id(), chunk, batch);
    if (owner_.has_value())
      LinkOwnTrace(caller_.name_space, *owner_, trace, batch);
    if (trace.record.info().state() != v1::TRACE_LIVE)
      AddNamingTask(caller_.name_space, trace, batch);
  }

  Engine& engine_;
  EntryTable& entries_;
  const Caller& caller_;
  const std::optional<Selector> owner_;
  Upload upload_;
  std::optional<uint64_t> stored_bytes_;  // Unset before the first commit.
};

}  // namespace

absl::StatusOr<v1::TraceInfo> TraceUploads::Add(
    const Caller& caller, MessageSource<v1::AddTraceRequest> next) {
  RETURN_IF_ERROR(caller.CheckMayStore());
  v1::AddTraceRequest request;
  if (!next(request) || !request.has_header())
    return BadInput("an upload starts with its header");
  const TraceHeader header = request.header();
  v1::TraceInfo info;
  ASSIGN_OR_RETURN(std::optional<Selector> owner,
                   ReadTraceHeader(caller, header, info));
  TraceCommitter committer(engine_, entries_, caller, std::move(owner));
  TraceWriter writer(committer.upload(), info,
                     header.keep_secrets() ? Secrets::kKeep : Secrets::kMask);
  if (header.live()) live_.Add(info.id());
  const absl::Cleanup no_longer_live = [&] {
    if (header.live()) live_.Remove(info.id());
  };

  while (true) {
    if (header.live()) {
      ASSIGN_OR_RETURN(WrittenTrace draft, writer.Draft());
      RETURN_IF_ERROR(committer.Commit(v1::TRACE_LIVE, draft));
    }
    if (!next(request)) {
      if (!header.live()) return EndedBeforeCommit();
      request.Clear();
      break;
    }
    if (request.commit()) break;
    if (!request.has_data()) return BadInput("expected data or the commit");
    RETURN_IF_ERROR(writer.Append(request.data()));
  }
  ASSIGN_OR_RETURN(WrittenTrace trace, std::move(writer).Finish());
  RETURN_IF_ERROR(committer.Commit(
      request.commit() ? v1::TRACE_COMPLETE : v1::TRACE_CUT, trace));
  // The trace is stored. If this fails, the server's janitor does it.
  if (!trace.account.generated.empty())
    NameStockResults(engine_, aliases_, caller.name_space).IgnoreError();
  return trace.record.info();
}

}  // namespace tunebank
