#ifndef TUNEBANK_SERVER_CORE_CATALOG_H_
#define TUNEBANK_SERVER_CORE_CATALOG_H_

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "server/core/live_traces.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// An entry with its winner, but no history or traces.
v1::Entry Summarize(const KeyParts& key, const EntryRecord& record);

// An entry's offers and superseded ones, oldest first.
google::protobuf::RepeatedPtrField<v1::Submission> HistoryOf(
    const EntryRecord& record);

// Lets people browse entries. Thread-safe. service.proto documents the requests
// and their errors.
class Catalog {
 public:
  // All must outlive this.
  Catalog(const Engine& engine, const EntryTable& entries,
          const LiveTraces& live)
      : engine_(engine), entries_(entries), live_(live) {}

  absl::StatusOr<v1::ListEntriesResponse> ListEntries(
      const Caller& caller, v1::ListEntriesRequest request) const;

  // The entries of a canonical key, and of those that differ only in their
  // arch.
  absl::StatusOr<std::vector<v1::Entry>> ListOnEveryArch(
      const Caller& caller, const KeyParts& key) const;

  // Up to 2,000 signatures that have a timed winner, spread over the first
  // 100,000 keys of a canonical producer and kernel.
  absl::StatusOr<std::set<std::string>> SampleTimedShapes(
      const Caller& caller, const KeyParts& kernel) const;

  absl::StatusOr<v1::GetEntriesResponse> GetEntries(
      const Caller& caller, const v1::GetEntriesRequest& request) const;

 private:
  const Engine& engine_;
  const EntryTable& entries_;
  const LiveTraces& live_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_CATALOG_H_
