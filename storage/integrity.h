#ifndef TUNEBANK_STORAGE_INTEGRITY_H_
#define TUNEBANK_STORAGE_INTEGRITY_H_

#include "absl/status/statusor.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/admin.pb.h"

namespace tunebank {

// Reads the whole store at one moment, and reports each record that is damaged
// or disagrees with another: indexes, counts, and the chunks of files, traces
// and blobs. Thread-safe. Errors are the engine's, other than DataLoss.
absl::StatusOr<v1::CheckReport> CheckStore(const Engine& engine);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_INTEGRITY_H_
