#include "server/core/live_traces.h"

#include "absl/time/clock.h"

namespace tunebank {
namespace {

constexpr char kTraceWriter[] = "its writer";

}  // namespace

void LiveTraces::Add(const std::string& id) {
  {
    const absl::MutexLock lock(&mutex_);
    own_.insert(id);
  }
  Claim(id);
}

void LiveTraces::Remove(const std::string& id) {
  {
    const absl::MutexLock lock(&mutex_);
    own_.erase(id);
  }
  claims_.Release(id, kTraceWriter).IgnoreError();  // Or it lapses.
}

void LiveTraces::Renew() {
  std::set<std::string> ids;
  {
    const absl::MutexLock lock(&mutex_);
    ids = own_;
  }
  for (const std::string& id : ids) Claim(id);
}

bool LiveTraces::Contains(const std::string& id) const {
  {
    const absl::MutexLock lock(&mutex_);
    if (own_.contains(id)) return true;
  }
  return !claims_.HolderOf(id, absl::Now()).value_or(kTraceWriter).empty();
}

// If it fails, other servers take the trace for cut until a renewal works.
void LiveTraces::Claim(const std::string& id) {
  claims_.Acquire(id, kTraceWriter, absl::Now()).IgnoreError();
}

}  // namespace tunebank
