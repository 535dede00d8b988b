// Changes to the offers of one entry, which must be resolved
// (storage/winner.h).

#ifndef TUNEBANK_SERVER_CORE_OFFERS_H_
#define TUNEBANK_SERVER_CORE_OFFERS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "proto/environment.h"
#include "storage/entry_table.h"
#include "storage/records.pb.h"

namespace tunebank {

// The config that an entry serves, if any.
std::optional<std::string> ServedConfig(const EntryRecord& entry);

// What became of a row that has been offered to an entry, which served
// `old_config` before. Only the best of a write's rows can be news.
v1::Verdict VerdictOn(const v1::Measurement& row, bool is_best,
                      const std::optional<std::string>& old_config,
                      const EntryRecord& entry);

// Adds a direct write to the offers of its entry. Returns whether `record`
// changed, which it does not for a repeat.
bool OfferDirectly(const Environment& environment,
                   const v1::Measurement& measurement, v1::Origin origin,
                   const Resolver& resolve, KeyRecord& record);

// Keeps an entry within limits::kHistory, without a change of its winner.
void Trim(const Resolver& resolve, EntryRecord& entry);

// Removes the entries that have nothing left but a history.
void DropEmptyEntries(KeyRecord& record);

// The entry must then be resolved again.
void RevokeConfig(uint64_t act, const std::string& config, EntryRecord& entry);

// Leaves of an entry only its revocations, which outlast its results.
void ClearResults(EntryRecord& entry);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_OFFERS_H_
