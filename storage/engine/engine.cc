#include "storage/engine/engine.h"

#include <bit>
#include <cstring>
#include <iterator>

#include "util/status_macros.h"

namespace tunebank {

static_assert(std::endian::native == std::endian::little);

void Batch::Increment(std::string key, int64_t amount) {
  const auto [place, is_new] = increments_.emplace(key, changes_.size());
  if (is_new)
    changes_.push_back({Action::kIncrement, Space::kCounters, std::move(key)});
  std::string& value = changes_[place->second].value;
  value = EncodeCounter(DecodeCounter(value) + amount);
}

void Batch::Append(Batch other) {
  if (changes_.empty()) {
    *this = std::move(other);
    return;
  }
  for (Change& change : other.changes_) {
    if (change.action == Action::kIncrement) {
      Increment(std::move(change.key), DecodeCounter(change.value));
    } else {
      changes_.push_back(std::move(change));
    }
  }
}

absl::Status Reader::ListKeys(absl::Span<const std::string> prefixes,
                              size_t limit, SuffixVisitor visit) const {
  for (size_t i = 0; i < prefixes.size() && limit > 0; ++i) {
    size_t count = 0;
    RETURN_IF_ERROR(
        Scan(Space::kRecords, prefixes[i], "",
             [&](absl::string_view suffix, absl::string_view /*value*/) {
               visit(i, suffix);
               return ++count < limit;
             }));
  }
  return absl::OkStatus();
}

std::string EndOfPrefix(absl::string_view prefix) {
  std::string end(prefix);
  while (!end.empty() && end.back() == '\xFF') end.pop_back();
  if (!end.empty()) end.back() = static_cast<char>(end.back() + 1);
  return end;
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
