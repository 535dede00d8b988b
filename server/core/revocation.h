// What pins and revocations do to one entry. docs/trust.md states the rules.

#ifndef TUNEBANK_SERVER_CORE_REVOCATION_H_
#define TUNEBANK_SERVER_CORE_REVOCATION_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "proto/result_set.h"
#include "storage/records.pb.h"

namespace tunebank {

// What a revocation keeps from being stored again.
enum class BanScope {
  kResults,  // The same config with the same time.
  kConfigs,  // Also with another time, unless a standing measurement has it.
};

// Withdraws the submissions that `is_target`, and `rows` of the same source
// that the history may not hold. Returns whether the entry changed.
bool RevokeSubmissions(uint64_t act, BanScope scope,
                       absl::FunctionRef<bool(const v1::Submission&)> is_target,
                       ResultRows rows, EntryRecord& entry);

// FailedPrecondition if the config has failed or is revoked.
absl::Status PinConfig(uint64_t act, const std::string& config,
                       const v1::Origin& origin, EntryRecord& entry);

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
