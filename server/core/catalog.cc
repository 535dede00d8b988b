#include "server/core/catalog.h"

#include <memory>
#include <string>
#include <utility>

#include "proto/limits.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "server/core/entry_filter.h"
#include "server/core/pager.h"
#include "storage/trace_table.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

v1::Entry Summarize(const KeyParts& key, const EntryRecord& record) {
  v1::Entry entry;
  key.ToProto(*entry.mutable_key());
  *entry.mutable_environment() = record.environment();
  if (const v1::Submission* winner = WinnerOf(record)) {
    *entry.mutable_winner() = *winner;
  }
  return entry;
}

using TraceList = google::protobuf::RepeatedPtrField<v1::TraceInfo>;

// Adds the newest page of an owner's traces.
absl::Status AddNewestTraces(const Reader& reader, const TraceTable& table,
                             const TraceTable::Owner& owner, uint32_t count,
                             TraceList& traces) {
  v1::Page page;
  page.set_size(count);
  ASSIGN_OR_RETURN(Pager pager, Pager::Create(page, ""));
  return table.Scan(reader, owner, "", pager.Into(traces));
}

}  // namespace

absl::StatusOr<v1::ListEntriesResponse> Catalog::ListEntries(
    const Caller& caller, const v1::ListEntriesRequest& request) const {
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(request.filter()));
  ASSIGN_OR_RETURN(
      Pager pager,
      Pager::Create(request.page(), request.filter().SerializeAsString()));
  v1::ListEntriesResponse response;
  RETURN_IF_ERROR(entries_.Scan(
      caller.name_space, filter.KeyPrefix(), pager.after(),
      [&](absl::string_view position, const KeyParts& key,
          EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
        if (!pager.Admit(position)) return false;
        if (!filter.MayMatch(key)) return true;
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        for (const EntryRecord& entry : record.entries()) {
          if (!filter.Matches(key, entry.environment())) continue;
          pager.Count(*response.add_entries() = Summarize(key, entry));
        }
        return true;
      }));
  response.set_next_page_token(pager.NextToken());
  return response;
}

absl::StatusOr<v1::GetEntriesResponse> Catalog::GetEntries(
    const Caller& caller, const v1::GetEntriesRequest& request) const {
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(request.key()), request.environment()));
  const KeyParts key = selector.key().parts();
  const std::unique_ptr<Reader> snapshot = engine_.NewSnapshot();
  ASSIGN_OR_RETURN(
      const KeyRecord record,
      EntryTable::Read(*snapshot, caller.name_space, selector.key()));
  const TraceTable traces(caller.name_space);
  TraceList key_traces;
  RETURN_IF_ERROR(AddNewestTraces(*snapshot, traces,
                                  TraceTable::Owner::OfKey(key),
                                  limits::kPageSize, key_traces));

  v1::GetEntriesResponse response;
  for (const EntryRecord& stored : record.entries()) {
    const auto environment = Environment::FromCanonical(stored.environment());
    if (Contradicts(environment, selector.environment())) continue;
    v1::Entry& entry = *response.add_entries() = Summarize(key, stored);
    entry.mutable_history()->Add(stored.history().rbegin(),
                                 stored.history().rend());
    for (const v1::TraceInfo& trace : key_traces) {
      if (EnvironmentId(trace.environment()) == environment.id()) {
        *entry.add_traces() = trace;
      }
    }
    const v1::Origin& origin = entry.winner().origin();
    if (origin.bundle().empty()) continue;
    RETURN_IF_ERROR(AddNewestTraces(
        *snapshot, traces,
        TraceTable::Owner::OfBundle(origin.bundle(), origin.bundle_version()),
        limits::kDefaultPageSize, *entry.mutable_traces()));
  }
  return response;
}

}  // namespace tunebank
