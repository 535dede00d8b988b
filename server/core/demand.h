#ifndef TUNEBANK_SERVER_CORE_DEMAND_H_
#define TUNEBANK_SERVER_CORE_DEMAND_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "proto/selector.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// How often each selector has missed, and which have been listed as wanted.
// Counts gather in memory and are stored now and then, so a crash loses the
// last few. Past a namespace's budget the least wanted go. Thread-safe. Errors
// are the engine's, unless stated.
class Demand {
 public:
  // `engine` must outlive this.
  explicit Demand(Engine& engine) : engine_(engine) {}

  // The keys are encoded, in any valid spelling.
  void CountMisses(const std::string& name_space,
                   const Environment& environment,
                   absl::Span<const absl::string_view> keys);

  // What cannot be stored is dropped.
  void Store();
  void StoreIfDue();

  // Returns how many were not listed yet. InvalidArgument past the budget.
  absl::StatusOr<uint64_t> AddListed(const std::string& name_space,
                                     const std::vector<Selector>& selectors);

  // Returns how many it forgot.
  using Test = absl::FunctionRef<bool(const v1::Wanted&)>;
  absl::StatusOr<uint64_t> Forget(const std::string& name_space, Test test);

  // The stored ones that pass `test`, the most wanted first.
  absl::StatusOr<std::vector<v1::Wanted>> Read(const std::string& name_space,
                                               Test test) const;

 private:
  struct Counts {
    Environment environment;
    absl::flat_hash_map<std::string, uint64_t> by_key;
  };
  // By namespace and the environment's id.
  using Pending = std::map<std::pair<std::string, std::string>, Counts>;
  // By record key.
  using Changes = std::map<std::string, v1::Wanted>;

  // Adds `changes` to the records. Returns how many became listed.
  absl::StatusOr<uint64_t> Merge(const std::string& name_space,
                                 const Changes& changes);

  Engine& engine_;
  absl::Mutex store_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  Pending pending_ ABSL_GUARDED_BY(mutex_);
  size_t pending_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time next_store_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_DEMAND_H_
