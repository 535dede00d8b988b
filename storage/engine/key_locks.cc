#include "storage/engine/key_locks.h"

#include <algorithm>
#include <utility>

namespace tunebank {

KeyLocks::Claim::Claim(KeyLocks& locks,
                       absl::Span<const absl::string_view> sorted_keys)
    : locks_(locks), keys_(sorted_keys) {
  const absl::MutexLock lock(&locks_.mutex_);
  for (Claim* earlier : locks_.claims_) {
    if (Overlaps(*earlier)) {
      earlier->waiters_.push_back(this);
      ++blockers_;
    }
  }
  position_ = locks_.claims_.insert(locks_.claims_.end(), this);
  while (blockers_ > 0) unblocked_.Wait(&locks_.mutex_);
}

KeyLocks::Claim::~Claim() {
  const absl::MutexLock lock(&locks_.mutex_);
  locks_.claims_.erase(position_);
  for (Claim* waiter : waiters_) {
    if (--waiter->blockers_ == 0) waiter->unblocked_.Signal();
  }
}

bool KeyLocks::Claim::Overlaps(const Claim& other) const {
  absl::Span<const absl::string_view> few = keys_;
  absl::Span<const absl::string_view> many = other.keys_;
  if (few.size() > many.size()) std::swap(few, many);
  return std::any_of(few.begin(), few.end(), [many](absl::string_view key) {
    return std::binary_search(many.begin(), many.end(), key);
  });
}

}  // namespace tunebank
