#ifndef TUNEBANK_STORAGE_CHANGE_STAMPS_H_
#define TUNEBANK_STORAGE_CHANGE_STAMPS_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// Tells whether a record may have changed, for caches of what is made from
// several. Records share stamps, so it may say so of one that has not.
// Thread-safe.
class ChangeStamps {
 public:
  struct Stamp {
    uint32_t slot = 0;
    uint32_t count = 0;
  };

  // Take it before reading the record.
  Stamp Of(absl::string_view key) const {
    return {SlotOf(key), counts_[SlotOf(key)]};
  }
  bool Holds(Stamp stamp) const {
    return counts_[stamp.slot].load(std::memory_order_acquire) == stamp.count;
  }

  // Call it after writing the record, and before that is acknowledged.
  void NoteChange(absl::string_view key) { ++counts_[SlotOf(key)]; }
  void NoteChangeOfAll() {
    for (std::atomic<uint32_t>& count : counts_) ++count;
  }

 private:
  static constexpr uint32_t kSlots = 1 << 15;
  static uint32_t SlotOf(absl::string_view key) {
    return absl::HashOf(key) % kSlots;
  }

  std::vector<std::atomic<uint32_t>> counts_ =
      std::vector<std::atomic<uint32_t>>(kSlots);
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_CHANGE_STAMPS_H_
