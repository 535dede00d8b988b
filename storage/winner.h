// How an entry's winner is chosen. docs/model.md states the rules.

#ifndef TUNEBANK_STORAGE_WINNER_H_
#define TUNEBANK_STORAGE_WINNER_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/key.h"
#include "storage/records.pb.h"
#include "storage/revocations.h"

namespace tunebank {

// Sets what an entry's record derives from its live offers, its pins and the
// revocations: the winner, the marks on revoked offers, and the configs that
// may not win. The functions below need a resolved entry.
void Resolve(const Revocations& revocations, const KeyParts& key,
             EntryRecord& entry);

// Clears all that, before the record is stored.
void Unresolve(EntryRecord& entry);

// What the entry serves: its pin, or else its best offer. Null if nothing.
const v1::Submission* WinnerOf(const EntryRecord& entry);

// The best offer, whatever is pinned, as if `left_out` were not there.
const v1::Submission* BestOffer(const EntryRecord& entry,
                                const v1::Submission* left_out = nullptr);

bool HasFailed(const EntryRecord& entry, absl::string_view config);

// Whether the config is revoked there, whoever offers it.
bool IsRevoked(const EntryRecord& entry, absl::string_view config);

// Why the entry's winner is that and no other, one sentence each.
std::vector<std::string> ExplainWinner(const EntryRecord& entry);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_WINNER_H_
