#ifndef TUNEBANK_STORAGE_HOT_CACHE_H_
#define TUNEBANK_STORAGE_HOT_CACHE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/fixed_array.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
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

  Probe Find(absl::string_view text) {
    const Key key(text);
    Shard& shard = shards_[ShardOf(key)];
    const absl::ReaderMutexLock lock(&shard.mutex);
    const Item* item = shard.Use(key);
    return {item == nullptr ? nullptr : item->value, shard.epoch};
  }

  // Calls `visit(index, value, epoch)` for each key, in no fixed order, with a
  // null value for a miss. It holds a lock, so `visit` must not use the cache.
  //
  // Faster than Find for each: with no atomic operation between them, the keys'
  // waits for memory overlap.
  template <typename Visitor>
  void FindEach(absl::Span<const absl::string_view> texts, Visitor visit) {
    absl::FixedArray<Group, 16> groups(shards_.size());
    for (size_t i = 0; i < texts.size(); ++i) {
      const Key key(texts[i]);
      const size_t shard = ShardOf(key);
      groups[shard].emplace_back(i, key);
      if (groups[shard].size() == kKeysPerLock) {
        shards_[shard].Visit(groups[shard], visit);
        groups[shard].clear();
      }
    }
    for (size_t shard = 0; shard < groups.size(); ++shard) {
      if (!groups[shard].empty()) shards_[shard].Visit(groups[shard], visit);
    }
  }

  // Offers a value of `bytes` bytes that was read after Find gave `epoch`.
  void Fill(absl::string_view text, uint64_t epoch,
            std::shared_ptr<const Value> value, size_t bytes) {
    bytes += text.size() + kItemOverheadBytes;
    if (bytes > shard_bytes_) return;
    Key key(text);
    Shard& shard = shards_[ShardOf(key)];
    const absl::MutexLock lock(&shard.mutex);
    if (shard.epoch != epoch || shard.index.contains(key)) return;
    while (shard.bytes + bytes > shard_bytes_) shard.EvictOne();
    key.text = shard.queue.emplace_back(text, std::move(value), bytes).key;
    shard.index.emplace(key, std::prev(shard.queue.end()));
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

  void Invalidate(absl::string_view text) {
    const Key key(text);
    Shard& shard = shards_[ShardOf(key)];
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
  static constexpr size_t kItemOverheadBytes = 170;
  static constexpr size_t kKeysPerLock = 32;

  // Hashed once, for both the shard and its index.
  struct Key {
    explicit Key(absl::string_view text)
        : text(text), hash(absl::HashOf(text)) {}
    bool operator==(const Key& other) const { return text == other.text; }

    absl::string_view text;
    size_t hash;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const { return key.hash; }
  };
  using Group = absl::InlinedVector<std::pair<size_t, Key>, kKeysPerLock>;

  struct Item {
    Item(absl::string_view key, std::shared_ptr<const Value> value,
         size_t bytes)
        : key(key), value(std::move(value)), bytes(bytes) {}

    std::string key;
    std::shared_ptr<const Value> value;
    size_t bytes;
    std::atomic<bool> used = false;
  };
  using Position = typename std::list<Item>::iterator;

  struct Shard {
    // Null on a miss.
    const Item* Use(const Key& key) ABSL_SHARED_LOCKS_REQUIRED(mutex) {
      const auto found = index.find(key);
      if (found == index.end()) return nullptr;
      Item& item = *found->second;
      // A write would take the memory from other cores' caches.
      if (!item.used.load(std::memory_order_relaxed))
        item.used.store(true, std::memory_order_relaxed);
      return &item;
    }

    template <typename Visitor>
    void Visit(const Group& group, Visitor& visit) ABSL_LOCKS_EXCLUDED(mutex) {
      const absl::ReaderMutexLock lock(&mutex);
      for (const auto& each : group) index.prefetch(each.second);
      std::array<const Value*, kKeysPerLock> values;
      for (size_t i = 0; i < group.size(); ++i) {
        const Item* item = Use(group[i].second);
        values[i] = item == nullptr ? nullptr : item->value.get();
        __builtin_prefetch(values[i]);
      }
      for (size_t i = 0; i < group.size(); ++i)
        visit(group[i].first, values[i], epoch);
    }

    void Erase(Position item) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
      bytes -= item->bytes;
      index.erase(Key(item->key));
      queue.erase(item);
    }

    // Evicts the oldest item, but gives each that was used a second chance.
    void EvictOne() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
      while (queue.front().used.exchange(false)) {
        queue.splice(queue.end(), queue, queue.begin());
      }
      Erase(queue.begin());
    }

    absl::Mutex mutex;
    std::list<Item> queue ABSL_GUARDED_BY(mutex);
    absl::flat_hash_map<Key, Position, KeyHash> index ABSL_GUARDED_BY(mutex);
    size_t bytes ABSL_GUARDED_BY(mutex) = 0;
    uint64_t epoch ABSL_GUARDED_BY(mutex) = 0;
  };

  size_t ShardOf(const Key& key) const {
    // The index spends the low bits of the same hash.
    return (key.hash >> 48) * shards_.size() >> 16;
  }

  const size_t shard_bytes_;
  std::vector<Shard> shards_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_HOT_CACHE_H_
