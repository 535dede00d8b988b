// What pins and revocations do to one entry. docs/trust.md states the rules.

#ifndef TUNEBANK_SERVER_CORE_REVOCATION_H_
#define TUNEBANK_SERVER_CORE_REVOCATION_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "storage/records.pb.h"

namespace tunebank {

// What a revocation keeps from being stored again.
enum class BanScope {
  kResults,  // The same config with the same time.
  kConfigs,  // Also with another time, unless a standing measurement has it.
};

// What to withdraw from one entry.
struct Withdrawal {
  BanScope scope = BanScope::kConfigs;
  absl::FunctionRef<bool(const v1::Submission&)> is_target;
  // Rows of the same source, which the history may not hold.
  absl::Span<const v1::Submission> rows;
  // Rows of the bundle's versions that stay. A target that is among them passes
  // to that version, and they refill an entry that is left with no winner.
  absl::Span<const v1::Submission> spared;
};

// Returns whether the entry changed.
bool Withdraw(uint64_t act, const Withdrawal& withdrawal, EntryRecord& entry);

// Pins the config of `pin`, with what the history knows of it or else as it is.
// FailedPrecondition if the config has failed or is revoked.
absl::Status PinConfig(uint64_t act, v1::Submission pin, EntryRecord& entry);

// Deletes all but what revocations keep out. Returns whether there is any such.
bool KeepOnlyBans(EntryRecord& entry);

// Takes back a revocation or a pin. Returns whether the entry changed.
bool UndoAct(uint64_t act, EntryRecord& entry);

// Whether a revocation refuses a new measurement.
bool IsBanned(const EntryRecord& entry, const v1::Measurement& measurement);

// Whether a revocation keeps a bundle from serving a row that it has.
bool IsWithheld(const EntryRecord& entry, const v1::Measurement& measurement);

// Whether a revocation covers this config, whatever its time.
bool IsConfigRevoked(const EntryRecord& entry, absl::string_view config);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_REVOCATION_H_
