#ifndef TUNEBANK_SERVER_CORE_STOCK_ANSWERS_H_
#define TUNEBANK_SERVER_CORE_STOCK_ANSWERS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "storage/change_stamps.h"

namespace tunebank {

// The answers to recent GETs of autotune results, within a budget of bytes.
// Each is one block of memory, because a pipelined GET costs little but its
// cache misses. Thread-safe.
class StockAnswers {
 public:
  struct Answer {
    absl::string_view config;  // Empty for a miss.
    // What it is counted under: an encoded key, which may lack its signature.
    absl::string_view key;
    float tuning_seconds = 0;
    // Of the alias's record, and of its entry's.
    std::array<ChangeStamps::Stamp, 2> stamps;
  };

  explicit StockAnswers(size_t capacity_bytes)
      : capacity_bytes_(capacity_bytes) {}

  // Visits the answers to `names` in turn, and returns how many: it stops at
  // one that it lacks, or that the visitor turns down.
  size_t Visit(absl::Span<const absl::string_view> names,
               absl::FunctionRef<bool(const Answer&)> visit);

  void Keep(absl::string_view name, const Answer& answer);

 private:
  struct Item;
  struct ItemDeleter {
    void operator()(Item* item) const;
  };
  using ItemPointer = std::unique_ptr<Item, ItemDeleter>;
  struct ByName {
    using is_transparent = void;
    static absl::string_view NameOf(absl::string_view name) { return name; }
    static absl::string_view NameOf(const ItemPointer& item);
    size_t operator()(const auto& each) const {
      return absl::HashOf(NameOf(each));
    }
    bool operator()(const auto& a, const auto& b) const {
      return NameOf(a) == NameOf(b);
    }
  };

  void MakeRoom();

  const size_t capacity_bytes_;
  std::mutex mutex_;
  absl::flat_hash_set<ItemPointer, ByName, ByName> items_;
  size_t bytes_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_STOCK_ANSWERS_H_
