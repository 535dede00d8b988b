#ifndef TUNEBANK_SERVER_CORE_SUGGEST_H_
#define TUNEBANK_SERVER_CORE_SUGGEST_H_

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "storage/entry_table.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// The winners of a kernel's nearest entries vote, each the more the nearer it
// is. Thread-safe. advice.proto documents the request.
absl::StatusOr<v1::Suggestions> Suggest(const Reader& reader,
                                        const EntryTable& entries,
                                        const Caller& caller,
                                        const v1::SuggestRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_SUGGEST_H_
