#include "server/core/sequencer.h"

#include <vector>

#include "storage/act_table.h"
#include "util/status_macros.h"

namespace tunebank {

absl::Status Sequencer::Commit(absl::string_view name_space, bool dry_run,
                               Plan plan) {
  const KeyLocks::Claim turn(turns_, {&name_space, 1});
  const ActTable acts(name_space);
  while (true) {
    ASSIGN_OR_RETURN(ActState state, acts.GetState(engine_));
    const uint64_t generation = state.generation();
    state.set_generation(generation + 1);
    const absl::StatusOr<std::unique_ptr<Step>> step = plan(state);
    const bool has_step = step.ok() && *step != nullptr;

    bool overtaken = false;
    const auto decide = [&](const Reader& reader, Batch& batch) {
      ASSIGN_OR_RETURN(const ActState now, acts.GetState(reader));
      overtaken = now.generation() != generation;
      if (overtaken) return absl::OkStatus();
      if (!has_step) return step.status();
      acts.PutState(state, batch);
      return (*step)->Decide(reader, batch);
    };
    if (has_step && !dry_run) {
      std::vector<absl::string_view> guarded = (*step)->Guarded();
      guarded.push_back(acts.guarded());
      RETURN_IF_ERROR(engine_.Transact(std::move(guarded), decide));
    } else {
      Batch discarded;
      RETURN_IF_ERROR(decide(*engine_.NewSnapshot(), discarded));
    }
    if (!overtaken) return absl::OkStatus();
  }
}

}  // namespace tunebank
