#ifndef TUNEBANK_PROTO_MEASUREMENT_H_
#define TUNEBANK_PROTO_MEASUREMENT_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// Sets every time that means "untimed" to 0. InvalidArgument if a config is
// empty, an outcome is unknown, or the whole is too large.
absl::Status Canonicalize(v1::Measurement& measurement);

// Identifies a config where it is barred or revoked, and is stored. It is the
// StableHash of its bytes; but Inductor's configs record what their tuning
// cost, which is left out.
uint64_t ConfigHash(absl::string_view config);

// Whether a debug switch slowed it down, so that it may not win.
inline bool IsDistorted(const v1::Measurement& measurement) {
  return !measurement.distorted_by().empty();
}

// Whether two measurements say the same of the same config.
bool SameResult(const v1::Measurement& a, const v1::Measurement& b);

// The order of an entry's rows within one push: the fastest first, then untimed
// ones, then distorted ones, and ties by config. Both must be canonical.
bool RanksBefore(const v1::Measurement& a, const v1::Measurement& b);

// Visits each config that `measurement` reports as failed or incorrect: its own
// and its candidates'.
void ForEachFailedConfig(const v1::Measurement& measurement,
                         absl::FunctionRef<void(absl::string_view)> visit);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_MEASUREMENT_H_
