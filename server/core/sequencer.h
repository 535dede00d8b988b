#ifndef TUNEBANK_SERVER_CORE_SEQUENCER_H_
#define TUNEBANK_SERVER_CORE_SEQUENCER_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/key_locks.h"
#include "storage/engine/step.h"
#include "storage/records.pb.h"

namespace tunebank {

// Puts the pushes and the acts of each namespace in one order, among several
// servers too. Thread-safe.
class Sequencer {
 public:
  // `engine` must outlive this.
  explicit Sequencer(Engine& engine) : engine_(engine) {}

  // Commits the step that `plan` makes, if it is not null, and `state` as
  // `plan` leaves it. No push or act comes between the two, so what `plan`
  // reads of bundles and acts still holds at the commit. It may be called
  // several times. A dry run lets the step decide, and stores nothing. Errors
  // are those of the plan, the step and the engine.
  using Plan =
      absl::FunctionRef<absl::StatusOr<std::unique_ptr<Step>>(ActState& state)>;
  absl::Status Commit(absl::string_view name_space, bool dry_run, Plan plan);

 private:
  Engine& engine_;
  KeyLocks turns_;  // By namespace. Only another server makes a plan repeat.
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_SEQUENCER_H_
