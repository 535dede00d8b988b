#ifndef TUNEBANK_CLIENT_CLI_LISTING_H_
#define TUNEBANK_CLIENT_CLI_LISTING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/cli/json_output.h"
#include "client/cli/terminal.h"

namespace tunebank {

// Prints the items of a listing as a table or as a JSON array, up to --limit.
class Listing {
 public:
  Listing(bool json, std::optional<uint64_t> limit,
          std::vector<std::string> headings)
      : json_(json),
        table_(std::move(headings)),
        limit_(limit.value_or(DefaultLimit(json))) {}

  // Returns whether to go on. `cells(item)` gives an item's row.
  template <typename Items, typename Cells>
  bool Add(const Items& items, Cells cells) {
    for (const auto& item : items) {
      cut_short_ = limit_ != 0 && count_ == limit_;
      if (cut_short_) return false;
      if (json_) {
        absl::StrAppend(&array_, count_ == 0 ? "" : ",\n",
                        JsonText(ToJson(item)));
      } else {
        table_.AddRow(cells(item));
      }
      ++count_;
    }
    return true;
  }

  CommandResult Print(absl::string_view if_empty) const {
    if (json_) PrintBytes(absl::StrCat("[", array_, "]\n"));
    table_.Print();
    if (count_ == 0 && !json_) PrintNote(if_empty);
    if (cut_short_) PrintNote("there are more; --limit 0 lists all");
    return Exit::kDone;
  }

 private:
  bool json_;
  Table table_;
  uint64_t limit_;
  std::string array_;
  uint64_t count_ = 0;
  bool cut_short_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_LISTING_H_
