#include "server/core/retention.h"

#include <algorithm>
#include <map>
#include <vector>

#include "server/core/bundle_reader.h"
#include "storage/act_table.h"
#include "storage/counters.h"
#include "storage/trace_table.h"
#include "storage/upload.h"

namespace tunebank {
namespace {

constexpr size_t kTracesPerTransaction = 100;

// What each namespace may keep, so that all come to nine tenths of `budget`.
// Those that hold most give way, so one cannot flush another out.
uint64_t FairShare(const TotalsByNamespace& totals,
                   uint64_t (v1::Stats::*bytes)() const, uint64_t budget) {
  std::vector<uint64_t> sizes;
  uint64_t sum = 0;
  for (const auto& each : totals)
    sum += sizes.emplace_back((each.second.*bytes)());
  if (budget == 0 || sum <= budget) return UINT64_MAX;
  std::sort(sizes.begin(), sizes.end());
  uint64_t room = budget / 10 * 9;
  size_t i = 0;
  for (; sizes[i] <= room / (sizes.size() - i); ++i) room -= sizes[i];
  return room / (sizes.size() - i);
}

absl::Time DaysBefore(absl::Time now, uint32_t days) {
  return now - absl::Hours(24) * days;
}

}  // namespace

absl::Status Retention::Evict(bool is_full) {
  ASSIGN_OR_RETURN(const TotalsByNamespace totals, ReadAllCounters(engine_));
  const uint64_t trace_share =
      FairShare(totals, &v1::Stats::trace_bytes, budgets_.trace_bytes);
  const uint64_t blob_share =
      FairShare(totals, &v1::Stats::blob_bytes, budgets_.blob_bytes);
  for (const auto& [name_space, stats] : totals) {
    if (stats.trace_bytes() > trace_share)
      RETURN_IF_ERROR(ExpireTraces(name_space, stats.trace_bytes(), trace_share,
                                   absl::InfinitePast()));
    if (stats.blob_bytes() > blob_share) {
      ASSIGN_OR_RETURN(
          const uint64_t evicted,
          blobs_.Evict(name_space, stats.blob_bytes() - blob_share));
      evicted_blobs_ += evicted;
    }
  }
  const v1::Stats now = SumOf(totals);
  const v1::Stats before = std::exchange(last_totals_, now);
  if (is_full && now.entries() < before.entries())
    RETURN_IF_ERROR(engine_.Reclaim(Space::kRecords));
  const uint64_t slack = is_full ? 0 : limits::kMiB;
  const bool shrank = now.trace_bytes() + slack < before.trace_bytes() ||
                      now.blob_bytes() + slack < before.blob_bytes() ||
                      now.bundle_versions() < before.bundle_versions();
  if (!shrank) return absl::OkStatus();
  RETURN_IF_ERROR(DeleteExpiredUploads(engine_, absl::Now()));
  return engine_.Reclaim(Space::kChunks);
}

absl::Status Retention::Prune(absl::Time now) {
  ASSIGN_OR_RETURN(const TotalsByNamespace totals, ReadAllCounters(engine_));
  for (const auto& [name_space, stats] : totals) {
    if (budgets_.trace_days != 0)
      RETURN_IF_ERROR(ExpireTraces(name_space, stats.trace_bytes(), UINT64_MAX,
                                   DaysBefore(now, budgets_.trace_days)));
    if (budgets_.bundle_versions == 0 && budgets_.bundle_days == 0) continue;
    ASSIGN_OR_RETURN(const std::vector<std::string> names,
                     BundleNames(engine_, {name_space, v1::ROLE_ADMIN}));
    for (const std::string& name : names)
      RETURN_IF_ERROR(PruneBundle(name_space, name, now));
  }
  return DeleteExpiredUploads(engine_, now);
}

absl::Status Retention::ExpireTraces(const std::string& name_space,
                                     uint64_t stored, uint64_t keep,
                                     absl::Time cutoff) {
  const TraceTable table(name_space);
  std::vector<v1::TraceInfo> traces;
  uint64_t seen = 0;
  RETURN_IF_ERROR(
      table.Scan(engine_, TraceTable::Owner::Anyone(), "",
                 [&](absl::string_view /*position*/, v1::TraceInfo& trace) {
                   if (trace.state() == v1::TRACE_EXPIRED) return true;
                   seen += trace.size_bytes();
                   if ((seen > keep ||
                        absl::FromUnixSeconds(trace.unix_seconds()) < cutoff) &&
                       !live_.IsBeingWritten(trace))
                     traces.push_back(trace);
                   return seen < stored;
                 }));
  // An act may be deleting the same traces.
  const ActTable acts(name_space);
  for (size_t first = 0; first < traces.size();
       first += kTracesPerTransaction) {
    const auto some =
        absl::MakeConstSpan(traces).subspan(first, kTracesPerTransaction);
    RETURN_IF_ERROR(engine_.Transact({acts.guarded()}, [&](const Reader& reader,
                                                           Batch& batch) {
      for (const v1::TraceInfo& each : some) {
        const absl::StatusOr<TraceRecord> trace = table.Get(reader, each.id());
        if (absl::IsNotFound(trace.status())) continue;
        RETURN_IF_ERROR(trace.status());
        table.Expire(*trace, batch);
      }
      return absl::OkStatus();
    }));
    expired_traces_ += some.size();
  }
  return absl::OkStatus();
}

absl::Status Retention::PruneBundle(const std::string& name_space,
                                    const std::string& name, absl::Time now) {
  const Caller server = {name_space, v1::ROLE_ADMIN};
  ASSIGN_OR_RETURN(const std::vector<v1::BundleInfo> versions,
                   VersionsOf(engine_, server, name));
  uint32_t newer = 0;
  for (const v1::BundleInfo& version : versions) {
    const bool is_kept = newer < std::max(budgets_.bundle_versions, 1U) ||
                         (budgets_.bundle_days != 0 &&
                          absl::FromUnixSeconds(version.unix_seconds()) >=
                              DaysBefore(now, budgets_.bundle_days));
    newer += IsStanding(version) ? 1 : 0;
    if (is_kept || version.deleted_by() != 0 || !version.tags().empty())
      continue;
    v1::PerformActRequest request;
    v1::Act& act = *request.mutable_act();
    act.set_writer("tunebankd");
    act.set_reason("the retention policy");
    act.mutable_deletion()->mutable_bundle()->set_name(name);
    act.mutable_deletion()->mutable_bundle()->set_version(version.version());
    act.mutable_deletion()->set_spare_versions_in_use(true);
    const absl::Status status = acts_.Perform(server, request).status();
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
    ++pruned_versions_;
  }
  return absl::OkStatus();
}

}  // namespace tunebank
