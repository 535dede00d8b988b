#ifndef TUNEBANK_STORAGE_ENGINE_KEY_LOCKS_H_
#define TUNEBANK_STORAGE_ENGINE_KEY_LOCKS_H_

#include <list>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"

namespace tunebank {

// Exclusive locks on sets of keys. A claim waits for exactly the earlier claims
// that share a key with it, so there is no deadlock, small writers cannot
// starve a large one, and unrelated writers never wait. Thread-safe.
class KeyLocks {
 public:
  // Holds the keys from construction, which may block, to destruction.
  class Claim {
   public:
    // `sorted_keys` must outlive the claim.
    Claim(KeyLocks& locks, absl::Span<const absl::string_view> sorted_keys);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

   private:
    bool Overlaps(const Claim& other) const;

    KeyLocks& locks_;
    const absl::Span<const absl::string_view> keys_;
    // These are guarded by locks_.mutex_.
    std::list<Claim*>::iterator position_;
    std::vector<Claim*> waiters_;
    int blockers_ = 0;
    absl::CondVar unblocked_;
  };

 private:
  absl::Mutex mutex_;
  std::list<Claim*> claims_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_KEY_LOCKS_H_
