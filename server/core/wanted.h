#ifndef TUNEBANK_SERVER_CORE_WANTED_H_
#define TUNEBANK_SERVER_CORE_WANTED_H_

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "server/core/demand.h"
#include "server/core/message_source.h"
#include "server/core/usage.h"
#include "storage/entry_table.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// The to-do list for tuners. Thread-safe. advice.proto documents the requests.
class Wanted {
 public:
  // All must outlive this.
  Wanted(EntryTable& entries, Usage& usage, Demand& demand)
      : entries_(entries), usage_(usage), demand_(demand) {}

  absl::Status List(const Caller& caller, const v1::ListWantedRequest& request,
                    ReplySink<v1::WantedList> send);

  absl::StatusOr<v1::EditWantedResponse> Edit(
      const Caller& caller, const v1::EditWantedRequest& request);

 private:
  // Each visits until the visitor returns false.
  using Visitor = absl::FunctionRef<absl::StatusOr<bool>(v1::Wanted&)>;
  absl::Status ForEachInDemand(const Caller& caller,
                               const v1::EntryFilter& stated, Visitor visit);
  absl::Status ForEachUncovered(const Caller& caller,
                                const v1::ListWantedRequest& request,
                                Visitor visit);

  absl::StatusOr<bool> IsTuned(const Caller& caller, const v1::Wanted& wanted);

  EntryTable& entries_;
  Usage& usage_;
  Demand& demand_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_WANTED_H_
