#include "storage/engine/engine.h"

#include <bit>
#include <cstring>
#include <iterator>

namespace tunebank {

static_assert(std::endian::native == std::endian::little);

void Batch::Increment(std::string key, int64_t amount) {
  changes_.push_back({Action::kIncrement, Space::kRecords, std::move(key),
                      EncodeCounter(amount)});
}

void Batch::Append(Batch other) {
  changes_.insert(changes_.end(),
                  std::make_move_iterator(other.changes_.begin()),
                  std::make_move_iterator(other.changes_.end()));
}

std::string EncodeCounter(int64_t count) {
  std::string value(sizeof(count), '\0');
  std::memcpy(value.data(), &count, sizeof(count));
  return value;
}

int64_t DecodeCounter(absl::string_view value) {
  int64_t count = 0;
  if (value.size() == sizeof(count)) {
    std::memcpy(&count, value.data(), sizeof(count));
  }
  return count;
}

}  // namespace tunebank
