#ifndef TUNEBANK_STORAGE_RECORD_KEYS_H_
#define TUNEBANK_STORAGE_RECORD_KEYS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tunebank {

// Many keys of one table, with their bytes in one allocation. Immutable.
class RecordKeys {
 public:
  // Each key is `prefix` and one of `suffixes`.
  template <typename Strings>
  RecordKeys(absl::string_view prefix, const Strings& suffixes) {
    size_t size = 0;
    for (const auto& suffix : suffixes) size += prefix.size() + suffix.size();
    bytes_.reserve(size);
    views_.reserve(suffixes.size());
    for (const auto& suffix : suffixes) {
      const size_t start = bytes_.size();
      bytes_.append(prefix.data(), prefix.size())
          .append(suffix.data(), suffix.size());
      views_.push_back(absl::string_view(bytes_).substr(start));
    }
  }
  RecordKeys(const RecordKeys&) = delete;
  RecordKeys& operator=(const RecordKeys&) = delete;

  const std::vector<absl::string_view>& views() const { return views_; }

 private:
  std::string bytes_;
  std::vector<absl::string_view> views_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_RECORD_KEYS_H_
