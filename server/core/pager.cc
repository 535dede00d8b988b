#include "server/core/pager.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "proto/limits.h"
#include "storage/records.h"
#include "util/errors.h"
#include "util/hash.h"

namespace tunebank {
namespace {

// Well within the 4 MiB that gRPC clients accept by default.
constexpr size_t kPageBytes = 2 * limits::kMiB;
// So that a filter which matches little does not hold a thread for long.
constexpr size_t kExaminedPerPage = 500'000;

}  // namespace

absl::StatusOr<Pager> Pager::Create(const v1::Page& page,
                                    absl::string_view filter) {
  Pager pager;
  pager.filter_hash_ = Ascending(StableHash(filter));
  pager.max_items_ = page.size() == 0
                         ? limits::kDefaultPageSize
                         : std::min(page.size(), limits::kPageSize);
  pager.max_examined_ = page.effort() == 0
                            ? kExaminedPerPage
                            : std::min<size_t>(page.effort(), kExaminedPerPage);
  if (page.token().empty()) return pager;
  std::string token;
  if (!absl::WebSafeBase64Unescape(page.token(), &token) ||
      !absl::StartsWith(token, pager.filter_hash_)) {
    return BadInput("the page token belongs to another listing or filter");
  }
  pager.after_ = token.substr(pager.filter_hash_.size());
  return pager;
}

bool Pager::Admit(absl::string_view position) {
  more_ = items_ >= max_items_ || bytes_ >= kPageBytes ||
          examined_ >= max_examined_;
  if (more_) return false;
  ++examined_;
  last_position_.assign(position.data(), position.size());
  return true;
}

void Pager::Count(const google::protobuf::MessageLite& item) {
  ++items_;
  bytes_ += item.ByteSizeLong();
}

std::string Pager::NextToken() const {
  return more_ ? absl::WebSafeBase64Escape(filter_hash_ + last_position_) : "";
}

}  // namespace tunebank
