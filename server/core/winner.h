// How an entry's winner is chosen. docs/model.md states the rules.

#ifndef TUNEBANK_SERVER_CORE_WINNER_H_
#define TUNEBANK_SERVER_CORE_WINNER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/environment.h"
#include "proto/result_set.h"
#include "server/core/caller.h"
#include "storage/records.pb.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// The origin of a write that is made now. InvalidArgument for bad options.
absl::StatusOr<v1::Origin> MakeOrigin(const Caller& caller,
                                      const v1::WriteOptions& options);

// The entry for `environment`, which is made if it is new. A record's entries
// are sorted by Environment::id.
EntryRecord& FindOrAddEntry(KeyRecord& record, const Environment& environment);

// Submits all that one write holds for an entry, as sorted `rows`, and reports
// a verdict for each, in no fixed order. Returns whether the entry changed.
bool Submit(ResultRows rows, const v1::Origin& origin, uint64_t sequence,
            EntryRecord& entry, absl::FunctionRef<void(v1::Verdict)> report);

// Chooses the winner, the pin and what is barred anew, as if what is revoked
// had never been written.
void Replay(EntryRecord& entry);

// Whether the config has failed in this entry.
bool IsBarred(const EntryRecord& entry, absl::string_view config);

// Why the entry's winner is that and no other, one sentence each.
std::vector<std::string> ExplainWinner(const EntryRecord& entry);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_WINNER_H_
