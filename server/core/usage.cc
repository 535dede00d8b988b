#include "server/core/usage.h"

#include "storage/counters.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Lookups in further namespaces go uncounted.
constexpr size_t kCountedNamespaces = 10'000;

}  // namespace

void Usage::CountLookups(const Caller& caller, uint64_t hits, uint64_t misses) {
  const absl::MutexLock lock(&mutex_);
  if (by_namespace_.size() >= kCountedNamespaces &&
      !by_namespace_.contains(caller.name_space)) {
    return;
  }
  LookupCounts& counts = by_namespace_[caller.name_space];
  counts.hits += hits;
  counts.misses += misses;
}

absl::StatusOr<v1::Stats> Usage::GetStats(const Caller& caller) const {
  ASSIGN_OR_RETURN(v1::Stats stats, ReadCounters(reader_, caller.name_space));
  stats.set_redis_refusals(refusals_);
  const absl::MutexLock lock(&mutex_);
  if (const auto found = by_namespace_.find(caller.name_space);
      found != by_namespace_.end()) {
    stats.set_hits(found->second.hits);
    stats.set_misses(found->second.misses);
  }
  return stats;
}

}  // namespace tunebank
