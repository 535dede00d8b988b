#ifndef TUNEBANK_SERVER_CORE_ACTS_H_
#define TUNEBANK_SERVER_CORE_ACTS_H_

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "server/core/live_traces.h"
#include "server/core/sequencer.h"
#include "server/core/stock_cache.h"
#include "storage/entry_table.h"
#include "tunebank/v1/act.pb.h"

namespace tunebank {

// Carries out pins, revocations, rollbacks, taggings and deletions, and keeps
// their record. Thread-safe. act.proto documents the requests.
class Acts {
 public:
  // All must outlive this.
  Acts(Engine& engine, Sequencer& sequencer, EntryTable& entries,
       StockCache& stock, const LiveTraces& live_traces)
      : engine_(engine),
        sequencer_(sequencer),
        entries_(entries),
        stock_(stock),
        live_traces_(live_traces) {}

  absl::StatusOr<v1::PerformActResponse> Perform(
      const Caller& caller, const v1::PerformActRequest& request);

  // NotFound if there is none.
  absl::StatusOr<v1::Act> Get(const Caller& caller, uint64_t id) const;

  absl::StatusOr<v1::ListActsResponse> List(
      const Caller& caller, const v1::ListActsRequest& request) const;

 private:
  Engine& engine_;
  Sequencer& sequencer_;
  EntryTable& entries_;
  StockCache& stock_;
  const LiveTraces& live_traces_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_ACTS_H_
