#ifndef TUNEBANK_SERVER_CORE_PAGER_H_
#define TUNEBANK_SERVER_CORE_PAGER_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Cuts an ordered scan into pages that are bounded in items, bytes and work.
// Not thread-safe.
class Pager {
 public:
  // `filter` identifies the listing. InvalidArgument if the page's token came
  // from another.
  static absl::StatusOr<Pager> Create(const v1::Page& page,
                                      absl::string_view filter);

  // The position that the scan starts after.
  const std::string& after() const { return after_; }

  // Call it for each record that the scan meets. False means that the page is
  // full, and the record belongs to the next.
  bool Admit(absl::string_view position);

  // Counts an item that went on the page.
  void Count(const google::protobuf::MessageLite& item);

  // A scan visitor that puts every record on the page.
  template <typename Item>
  auto Into(google::protobuf::RepeatedPtrField<Item>& items) {
    return [this, &items](absl::string_view position, Item& item) {
      if (!Admit(position)) return false;
      Count(item);
      *items.Add() = std::move(item);
      return true;
    };
  }

  // Empty if the scan reached its end.
  std::string NextToken() const;

 private:
  Pager() = default;

  std::string filter_hash_;
  std::string after_;
  std::string last_position_;
  uint32_t max_items_ = 0;
  size_t max_examined_ = 0;
  uint32_t items_ = 0;
  size_t bytes_ = 0;
  size_t examined_ = 0;
  bool more_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_PAGER_H_
