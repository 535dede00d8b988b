#ifndef TUNEBANK_STORAGE_HOT_CACHE_H_
#define TUNEBANK_STORAGE_HOT_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "util/status_macros.h"

namespace tunebank {

// Keeps recently used values in memory, within a budget of bytes. A value that
// was read before its key was invalidated is never kept, so once a writer has
// invalidated a key no reader gets its old value. Thread-safe.
template <typename Value>
class HotCache {
 public:
  struct Probe {
    std::shared_ptr<const Value> value;  // Null on a miss.
    uint64_t epoch = 0;                  // To pass to Fill.
  };

  // Each shard has its own lock and an equal part of the budget, which is also
  // the size of the largest value that can be kept.
  HotCache(size_t capacity_bytes, size_t shards)
      : shard_bytes_(capacity_bytes / shards), shards_(shards) {}

  Probe Find(absl::string_view key) {
    Shard& shard = ShardOf(key);
    const absl::MutexLock lock(&shard.mutex);
    const auto found = shard.index.find(key);
    if (found == shard.index.end()) return {nullptr, shard.epoch};
    found->second->used = true;
    return {found->second->value, shard.epoch};
  }

  // Offers a value of `bytes` bytes that was read after Find gave `epoch`.
  void Fill(absl::string_view key, uint64_t epoch,
            std::shared_ptr<const Value> value, size_t bytes) {
    bytes += key.size() + kItemOverheadBytes;
    if (bytes > shard_bytes_) return;
    Shard& shard = ShardOf(key);
    const absl::MutexLock lock(&shard.mutex);
    if (shard.epoch != epoch || shard.index.contains(key)) return;
    while (shard.bytes + bytes > shard_bytes_) shard.EvictOne();
    shard.queue.push_back({std::string(key), std::move(value), bytes});
    shard.index.emplace(shard.queue.back().key, std::prev(shard.queue.end()));
    shard.bytes += bytes;
  }

  // On a miss, calls `load()` for a StatusOr<Value> and offers the value, whose
  // size is `bytes_of(value)`.
  template <typename Loader, typename Sizer>
  absl::StatusOr<std::shared_ptr<const Value>> FindOrLoad(absl::string_view key,
                                                          Loader load,
                                                          Sizer bytes_of) {
    Probe probe = Find(key);
    if (probe.value != nullptr) return std::move(probe.value);
    ASSIGN_OR_RETURN(Value loaded, load());
    const auto value = std::make_shared<const Value>(std::move(loaded));
    Fill(key, probe.epoch, value, bytes_of(*value));
    return value;
  }

  void Invalidate(absl::string_view key) {
    Shard& shard = ShardOf(key);
    const absl::MutexLock lock(&shard.mutex);
    ++shard.epoch;
    const auto found = shard.index.find(key);
    if (found != shard.index.end()) shard.Erase(found->second);
  }

  void Clear() {
    for (Shard& shard : shards_) {
      const absl::MutexLock lock(&shard.mutex);
      ++shard.epoch;
      shard.index.clear();
      shard.queue.clear();
      shard.bytes = 0;
    }
  }

 private:
  static constexpr size_t kItemOverheadBytes = 160;

  struct Item {
    std::string key;
    std::shared_ptr<const Value> value;
    size_t bytes = 0;
    bool used = false;
  };
  using Position = typename std::list<Item>::iterator;

  struct Shard {
    void Erase(Position item) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
      bytes -= item->bytes;
      index.erase(item->key);
      queue.erase(item);
    }

    // Evicts the oldest item, but gives each that was used a second chance.
    void EvictOne() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
      while (std::exchange(queue.front().used, false)) {
        queue.splice(queue.end(), queue, queue.begin());
      }
      Erase(queue.begin());
    }

    absl::Mutex mutex;
    std::list<Item> queue ABSL_GUARDED_BY(mutex);
    absl::flat_hash_map<absl::string_view, Position> index
        ABSL_GUARDED_BY(mutex);
    size_t bytes ABSL_GUARDED_BY(mutex) = 0;
    uint64_t epoch ABSL_GUARDED_BY(mutex) = 0;
  };

  Shard& ShardOf(absl::string_view key) {
    // The index spends the low bits of the same hash.
    return shards_[(absl::HashOf(key) >> 48) % shards_.size()];
  }

  const size_t shard_bytes_;
  std::vector<Shard> shards_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_HOT_CACHE_H_
