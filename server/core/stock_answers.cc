#include "server/core/stock_answers.h"

#include <algorithm>
#include <new>
#include <utility>

namespace tunebank {

// Its name, key and config follow it.
struct StockAnswers::Item {
  const char* text() const { return reinterpret_cast<const char*>(this + 1); }
  size_t bytes() const {
    return sizeof(Item) + name_size + key_size + config_size +
           2 * sizeof(void*);
  }
  Answer answer() const {
    return {{text() + name_size + key_size, config_size},
            {text() + name_size, key_size},
            tuning_seconds,
            stamps};
  }

  std::array<ChangeStamps::Stamp, 2> stamps;
  float tuning_seconds;
  uint32_t name_size;
  uint32_t key_size;
  uint32_t config_size;
  bool used = false;
};

void StockAnswers::ItemDeleter::operator()(Item* item) const {
  operator delete(item);
}

absl::string_view StockAnswers::ByName::NameOf(const ItemPointer& item) {
  return {item->text(), item->name_size};
}

size_t StockAnswers::Visit(absl::Span<const absl::string_view> names,
                           absl::FunctionRef<bool(const Answer&)> visit) {
  // All of a run are asked of memory before the first is needed.
  constexpr size_t kRun = 16;
  constexpr size_t kCacheLine = 64;
  const std::lock_guard lock(mutex_);
  for (size_t first = 0; first < names.size(); first += kRun) {
    const auto run = names.subspan(first, kRun);
    std::array<size_t, kRun> hashes;
    std::array<Item*, kRun> found;
    for (size_t i = 0; i < run.size(); ++i) {
      hashes.at(i) = ByName()(run[i]);
      items_.prefetch(run[i]);
    }
    size_t count = 0;
    for (; count < run.size(); ++count) {
      const auto item = items_.find(run[count], hashes.at(count));
      if (item == items_.end()) break;
      found.at(count) = item->get();
      for (size_t at = 3 * kCacheLine; at < 7 * kCacheLine; at += kCacheLine)
        __builtin_prefetch((*item)->text() + at);
    }
    for (size_t i = 0; i < count; ++i) {
      if (!visit(found.at(i)->answer())) return first + i;
      if (!found.at(i)->used) found.at(i)->used = true;
    }
    if (count < run.size()) return first + count;
  }
  return names.size();
}

void StockAnswers::Keep(absl::string_view name, const Answer& answer) {
  const size_t size = name.size() + answer.key.size() + answer.config.size();
  if (size > capacity_bytes_ / 64) return;
  ItemPointer item(new (operator new(sizeof(Item) + size)) Item{
      answer.stamps, answer.tuning_seconds, static_cast<uint32_t>(name.size()),
      static_cast<uint32_t>(answer.key.size()),
      static_cast<uint32_t>(answer.config.size())});
  auto* end = reinterpret_cast<char*>(item.get() + 1);
  for (const absl::string_view part : {name, answer.key, answer.config})
    end = std::copy(part.begin(), part.end(), end);

  const std::lock_guard lock(mutex_);
  if (const auto old = items_.extract(name)) bytes_ -= old.value()->bytes();
  if (bytes_ + item->bytes() > capacity_bytes_) MakeRoom();
  bytes_ += item->bytes();
  items_.insert(std::move(item));
}

// Frees an eighth, and gives each item that was used a second chance.
void StockAnswers::MakeRoom() {
  const auto is_over = [this] { return bytes_ > capacity_bytes_ / 8 * 7; };
  while (is_over()) {
    for (auto item = items_.begin(); item != items_.end() && is_over();) {
      if (std::exchange((*item)->used, false)) {
        ++item;
      } else {
        bytes_ -= (*item)->bytes();
        items_.erase(item++);
      }
    }
  }
}

}  // namespace tunebank
