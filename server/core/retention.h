#ifndef TUNEBANK_SERVER_CORE_RETENTION_H_
#define TUNEBANK_SERVER_CORE_RETENTION_H_

// Keeps the store within its budgets. docs/operations.md states the rules.

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "proto/limits.h"
#include "server/core/acts.h"
#include "server/core/live_traces.h"
#include "storage/blob_table.h"

namespace tunebank {

// For all namespaces together. A count or a limit of 0 means that there is
// none.
struct Budgets {
  // Of text and of values, before compression.
  uint64_t trace_bytes = 50 * limits::kGiB;
  uint64_t blob_bytes = 10 * limits::kGiB;
  uint32_t trace_days = 0;
  // A bundle version goes when it is past each of these that is set.
  uint32_t bundle_versions = 0;
  uint32_t bundle_days = 0;
  // Past either of these, the store is full.
  uint64_t disk_bytes = 0;
  uint64_t free_bytes = 256 * limits::kMiB;

  bool IsFull(const EngineHealth& health) const {
    return (disk_bytes != 0 && health.used_bytes >= disk_bytes) ||
           health.free_bytes < free_bytes;
  }
};

// Only its counts may be read while another call runs. Errors are the engine's.
class Retention {
 public:
  // All must outlive this.
  Retention(const Budgets& budgets, Engine& engine, BlobTable& blobs,
            Acts& acts, const LiveTraces& live)
      : budgets_(budgets),
        engine_(engine),
        blobs_(blobs),
        acts_(acts),
        live_(live) {}

  // Evicts what is past a budget, and has the engine free what has been
  // deleted. Cheap if there is nothing to do.
  absl::Status Evict(bool is_full);

  // Deletes old traces and bundle versions, and abandoned uploads.
  absl::Status Prune(absl::Time now);

  const Budgets& budgets() const { return budgets_; }
  uint64_t expired_traces() const { return expired_traces_; }
  uint64_t evicted_blobs() const { return evicted_blobs_; }
  uint64_t pruned_versions() const { return pruned_versions_; }

 private:
  // Expires the traces from before `cutoff`, and the oldest until `keep` bytes
  // are left of the `stored`.
  absl::Status ExpireTraces(const std::string& name_space, uint64_t stored,
                            uint64_t keep, absl::Time cutoff);
  absl::Status PruneBundle(const std::string& name_space,
                           const std::string& name, absl::Time now);

  const Budgets budgets_;
  Engine& engine_;
  BlobTable& blobs_;
  Acts& acts_;
  const LiveTraces& live_;
  v1::Stats last_totals_;
  std::atomic<uint64_t> expired_traces_ = 0;
  std::atomic<uint64_t> evicted_blobs_ = 0;
  std::atomic<uint64_t> pruned_versions_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_RETENTION_H_
