#include "server/core/catalog.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "proto/entry_filter.h"
#include "proto/limits.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "server/core/bundle_reader.h"
#include "server/core/pager.h"
#include "server/core/trace_links.h"
#include "storage/link_table.h"
#include "storage/trace_table.h"
#include "util/hash.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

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

void KeepFirstOfEach(TraceList& traces) {
  absl::flat_hash_set<std::string> seen;
  traces.erase(std::remove_if(traces.begin(), traces.end(),
                              [&](const v1::TraceInfo& trace) {
                                return !seen.insert(trace.id()).second;
                              }),
               traces.end());
}

bool IsWonBy(const v1::BundleRef& bundle, const EntryRecord& entry) {
  if (bundle.name().empty()) return true;
  const v1::Submission* winner = WinnerOf(entry);
  return winner != nullptr && winner->origin().bundle() == bundle.name() &&
         (bundle.version() == 0 ||
          winner->origin().bundle_version() == bundle.version());
}

// Lists from the index of findings, which is far smaller than the entries.
absl::Status ListByFinding(const Reader& reader, const Caller& caller,
                           const v1::ListEntriesRequest& request,
                           const EntryFilter& filter, Pager& pager,
                           v1::ListEntriesResponse& response) {
  return LinkTable(caller.name_space)
      .ScanFindings(
          reader, request.filter().finding(), filter.KeyPrefix(), pager.after(),
          [&](absl::string_view position, const KeyParts& parts,
              const EntryFinding& found) -> absl::StatusOr<bool> {
            if (!pager.Admit(position)) return false;
            if (!filter.MayMatch(parts) ||
                !filter.Matches(parts, found.environment()))
              return true;
            ASSIGN_OR_RETURN(const Key key, Key::Create(parts));
            ASSIGN_OR_RETURN(const KeyRecord record,
                             EntryTable::Read(reader, caller.name_space, key));
            for (const EntryRecord& stored : record.entries()) {
              if (EnvironmentId(stored.environment()) !=
                      EnvironmentId(found.environment()) ||
                  !IsWonBy(request.bundle(), stored))
                continue;
              v1::Entry& entry = *response.add_entries() =
                  Summarize(parts, stored);
              *entry.mutable_finding() = found.finding();
              pager.Count(entry);
            }
            return true;
          });
}

}  // namespace

v1::Entry Summarize(const KeyParts& key, const EntryRecord& record) {
  v1::Entry entry;
  key.ToProto(*entry.mutable_key());
  *entry.mutable_environment() = record.environment();
  if (const v1::Submission* winner = WinnerOf(record)) {
    *entry.mutable_winner() = *winner;
  }
  return entry;
}

google::protobuf::RepeatedPtrField<v1::Submission> HistoryOf(
    const EntryRecord& record) {
  auto all = record.history();
  all.MergeFrom(record.offers());
  std::stable_sort(all.pointer_begin(), all.pointer_end(),
                   [](const v1::Submission* a, const v1::Submission* b) {
                     return a->sequence() < b->sequence();
                   });
  return all;
}

absl::StatusOr<v1::ListEntriesResponse> Catalog::ListEntries(
    const Caller& caller, v1::ListEntriesRequest request) const {
  if (request.has_bundle())
    RETURN_IF_ERROR(ResolveTag(engine_, caller, *request.mutable_bundle()));
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(request.filter()));
  ASSIGN_OR_RETURN(
      Pager pager,
      Pager::Create(request.page(), request.filter().SerializeAsString() +
                                        request.bundle().SerializeAsString()));
  v1::ListEntriesResponse response;
  const auto list = [&](absl::string_view position, const KeyParts& key,
                        EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
    if (!pager.Admit(position)) return false;
    if (!filter.MayMatch(key)) return true;
    ASSIGN_OR_RETURN(const KeyRecord record, load());
    for (const EntryRecord& entry : record.entries()) {
      if (!filter.Matches(key, entry.environment()) ||
          !IsWonBy(request.bundle(), entry))
        continue;
      pager.Count(*response.add_entries() = Summarize(key, entry));
    }
    return true;
  };
  std::vector<std::string> terms = filter.Terms();
  terms.push_back(BundleTerm(request.bundle().name()));
  if (!request.filter().text().empty()) entries_.ExpectSearches();
  const v1::FindingKind finding = request.filter().finding();
  RETURN_IF_ERROR(
      finding == v1::FINDING_NONE
          ? entries_.Scan(caller.name_space, filter.KeyPrefix(), pager.after(),
                          list, terms)
          : ListByFinding(engine_, caller, request, filter, pager, response));
  response.set_next_page_token(pager.NextToken());
  return response;
}

absl::StatusOr<std::vector<v1::Entry>> Catalog::ListOnEveryArch(
    const Caller& caller, const KeyParts& key) const {
  std::vector<v1::Entry> found;
  RETURN_IF_ERROR(entries_.Scan(
      caller.name_space,
      KeyParts{key.producer, key.kernel, key.signature, ""}.Encoded(), "",
      [&](absl::string_view /*position*/, const KeyParts& other,
          EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        for (const EntryRecord& entry : record.entries())
          found.push_back(Summarize(other, entry));
        return true;
      }));
  return found;
}

absl::StatusOr<std::set<std::string>> Catalog::SampleTimedShapes(
    const Caller& caller, const KeyParts& kernel) const {
  constexpr size_t kSampleSize = 2000;
  constexpr int kKeysExamined = 100'000;
  std::set<std::string> sample;
  uint64_t mask =
      0;  // A shape is in the sample if its hash has none of these bits.
  const auto is_left_out = [&mask](absl::string_view signature) {
    return (StableHash(signature) & mask) != 0;
  };
  int examined = 0;
  RETURN_IF_ERROR(entries_.Scan(
      caller.name_space,
      absl::StrCat(kernel.producer, kSeparator, kernel.kernel, kSeparator), "",
      [&](absl::string_view /*position*/, const KeyParts& key,
          EntryTable::RecordLoader load) -> absl::StatusOr<bool> {
        if (is_left_out(key.signature)) return ++examined < kKeysExamined;
        ASSIGN_OR_RETURN(const KeyRecord record, load());
        for (const EntryRecord& entry : record.entries()) {
          if (WinnerOf(entry) != nullptr &&
              WinnerOf(entry)->measurement().time_us() > 0)
            sample.emplace(key.signature);
        }
        if (sample.size() > kSampleSize) {
          mask = 2 * mask + 1;
          std::erase_if(sample, is_left_out);
        }
        return ++examined < kKeysExamined;
      }));
  return sample;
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

  ASSIGN_OR_RETURN(
      const LinkedTraces linked,
      LinkedTraces::Read(*snapshot, caller.name_space, selector.key()));

  v1::GetEntriesResponse response;
  for (const EntryRecord& stored : record.entries()) {
    const auto environment = Environment::FromCanonical(stored.environment());
    if (Contradicts(environment, selector.environment())) continue;
    v1::Entry& entry = *response.add_entries() = Summarize(key, stored);
    auto& history = *entry.mutable_history() = HistoryOf(stored);
    std::reverse(history.pointer_begin(), history.pointer_end());
    for (const v1::TraceInfo& trace : key_traces) {
      if (EnvironmentId(trace.environment()) == environment.id()) {
        *entry.add_traces() = trace;
      }
    }
    RETURN_IF_ERROR(linked.AddTo(entry));
    const v1::Origin& origin = entry.winner().origin();
    if (!origin.bundle().empty()) {
      RETURN_IF_ERROR(AddNewestTraces(
          *snapshot, traces,
          TraceTable::Owner::OfBundle(origin.bundle(), origin.bundle_version()),
          limits::kDefaultPageSize, *entry.mutable_traces()));
    }
    KeepFirstOfEach(*entry.mutable_traces());
    for (v1::TraceInfo& trace : *entry.mutable_traces()) live_.Settle(trace);
  }
  return response;
}

}  // namespace tunebank
