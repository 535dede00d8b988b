#include "proto/changes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "proto/names.h"

namespace tunebank {

void SortForReview(std::vector<v1::DiffRow>& rows) {
  const auto rank = [](const v1::DiffRow& row) {
    return std::pair(
        std::find(std::begin(kChanges), std::end(kChanges), row.change()),
        -std::abs(row.percent()));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const v1::DiffRow& a, const v1::DiffRow& b) {
                     return rank(a) < rank(b);
                   });
}

std::string DescribeChange(const v1::DiffRow& row) {
  return NameOf(row.change()) +
         (row.percent() == 0 ? "" : absl::StrFormat(" %+.1f%%", row.percent()));
}

std::string DescribeChanges(std::map<v1::Change, uint64_t> counts) {
  return absl::StrJoin(
      kChanges, ", ", [&](std::string* text, v1::Change change) {
        absl::StrAppend(text, counts[change], " ",
                        change == v1::CHANGE_CONFIG ? "with another config"
                        : change == v1::CHANGE_SAME ? "the same"
                                                    : NameOf(change));
      });
}

}  // namespace tunebank
