#include "storage/engine/step.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace tunebank {

absl::Status TransactStep(Engine& engine, Step& step) {
  return engine.Transact(step.Guarded(), std::bind_front(&Step::Decide, &step));
}

std::vector<absl::Status> TransactSteps(
    Engine& engine, absl::Span<const std::unique_ptr<Step>> steps) {
  std::vector<absl::Status> results(steps.size());
  for (size_t first = 0, end = 0; first < steps.size(); first = end) {
    // A step that shares a key with an earlier one must see its change.
    absl::flat_hash_set<absl::string_view> guarded;
    for (; end < steps.size(); ++end) {
      const std::vector<absl::string_view> keys = steps[end]->Guarded();
      if (std::any_of(keys.begin(), keys.end(), [&](absl::string_view key) {
            return guarded.contains(key);
          }))
        break;
      guarded.insert(keys.begin(), keys.end());
    }
    const absl::Status status =
        engine.Transact({guarded.begin(), guarded.end()},
                        [&](const Reader& reader, Batch& batch) {
                          for (size_t i = first; i < end; ++i) {
                            Batch own;
                            results[i] = steps[i]->Decide(reader, own);
                            if (results[i].ok()) batch.Append(std::move(own));
                          }
                          return absl::OkStatus();
                        });
    for (size_t i = first; i < end; ++i) results[i].Update(status);
  }
  return results;
}

}  // namespace tunebank
