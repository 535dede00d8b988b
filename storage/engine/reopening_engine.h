#ifndef TUNEBANK_STORAGE_ENGINE_REOPENING_ENGINE_H_
#define TUNEBANK_STORAGE_ENGINE_REOPENING_ENGINE_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "storage/engine/engine.h"

namespace tunebank {

// An engine that recovers from a failed write by closing and opening again,
// once `disk_works` and its calls and snapshots have ended. Other calls wait
// meanwhile.
using EngineOpener = std::function<absl::StatusOr<std::unique_ptr<Engine>>()>;
absl::StatusOr<std::unique_ptr<Engine>> OpenReopeningEngine(
    EngineOpener open, std::function<bool()> disk_works);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_REOPENING_ENGINE_H_
