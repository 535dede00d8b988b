#ifndef TUNEBANK_STORAGE_ENGINE_STEP_H_
#define TUNEBANK_STORAGE_ENGINE_STEP_H_

// Lets independent changes share a transaction, and so a sync of the disk.

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "storage/engine/engine.h"

namespace tunebank {

// One change, as Engine::Transact takes it. It must be destroyed before it is
// acknowledged, since that may be when a cache forgets its keys.
class Step {
 public:
  virtual ~Step() = default;
  virtual std::vector<absl::string_view> Guarded() const = 0;
  virtual absl::Status Decide(const Reader& reader, Batch& batch) = 0;
};

absl::Status TransactStep(Engine& engine, Step& step);

// Has the effect of a transaction for each step in turn, and returns their
// results.
std::vector<absl::Status> TransactSteps(
    Engine& engine, absl::Span<const std::unique_ptr<Step>> steps);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_STEP_H_
