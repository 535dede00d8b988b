#include "server/core/traces.h"

#include <memory>
#include <string>

#include "proto/limits.h"
#include "server/core/bundle_reader.h"
#include "server/core/pager.h"
#include "server/core/trace_filter.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

TextRange RangeOf(const v1::ReadTraceRequest& request) {
  const v1::ReadTraceRequest::Range& asked =
      request.has_lines() ? request.lines() : request.bytes();
  TextRange range{.skip = asked.skip()};
  if (request.has_lines()) range.unit = TextRange::Unit::kLines;
  if (asked.count() != 0) range.count = asked.count();
  return range;
}

}  // namespace

absl::StatusOr<v1::TraceInfo> Traces::GetInfo(const Caller& caller,
                                              absl::string_view id) const {
  const TraceTable table(caller.name_space);
  ASSIGN_OR_RETURN(TraceRecord trace, table.Get(engine_, id));
  if (trace.info().state() != v1::TRACE_LIVE ||
      live_.Contains(trace.info().id()))
    return trace.info();
  // Again, or one that has ended meanwhile would read as cut short.
  ASSIGN_OR_RETURN(trace, table.Get(engine_, id));
  live_.Settle(*trace.mutable_info());
  return trace.info();
}

absl::Status Traces::Read(const Caller& caller,
                          const v1::ReadTraceRequest& request,
                          ByteSink sink) const {
  const std::unique_ptr<Reader> snapshot = engine_.NewSnapshot();
  ASSIGN_OR_RETURN(
      const TraceRecord trace,
      TraceTable(caller.name_space).GetWithText(*snapshot, request.id()));
  return ReadText(*snapshot, trace.upload(), trace.text(), RangeOf(request),
                  sink);
}

absl::StatusOr<v1::ListTracesResponse> Traces::List(
    const Caller& caller, const v1::ListTracesRequest& request) const {
  ASSIGN_OR_RETURN(const TraceFilter filter,
                   TraceFilter::Create(engine_, caller, request.filter()));
  auto owner = TraceTable::Owner::Anyone();
  if (request.has_key()) {
    ASSIGN_OR_RETURN(const Key key, Key::Create(KeyParts::Of(request.key())));
    owner = TraceTable::Owner::OfKey(key.parts());
  } else if (request.has_bundle()) {
    ASSIGN_OR_RETURN(const v1::BundleInfo bundle,
                     ResolveBundle(engine_, caller, request.bundle()));
    owner = TraceTable::Owner::OfBundle(bundle.name(), bundle.version());
  }
  ASSIGN_OR_RETURN(
      Pager pager,
      Pager::Create(request.page(),
                    owner.encoded() + request.filter().SerializeAsString()));
  v1::ListTracesResponse response;
  RETURN_IF_ERROR(
      TraceTable(caller.name_space)
          .Scan(engine_, owner, pager.after(),
                [&](absl::string_view position, v1::TraceInfo& trace) {
                  if (!pager.Admit(position)) return false;
                  if (!filter.Matches(trace)) return true;
                  live_.Settle(trace);
                  pager.Count(*response.add_traces() = std::move(trace));
                  return true;
                }));
  response.set_next_page_token(pager.NextToken());
  return response;
}

}  // namespace tunebank
