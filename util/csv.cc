#include "util/csv.h"

#include <csv.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace tunebank {

bool LooksLikeFormula(absl::string_view cell) {
  double number = 0;
  return !cell.empty() && absl::StrContains("=+-@\t\r", cell.front()) &&
         !absl::SimpleAtod(cell, &number);
}

void AppendCsvCells(const std::vector<std::string>& cells, std::string& out) {
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) out += ',';
    const std::string text = LooksLikeFormula(cell) ? "'" + cell : cell;
    if (text.find_first_of(",;\"\t\r\n") == std::string::npos) {
      out += text;
    } else {
      std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
      csv_write(quoted.data(), quoted.size(), text.data(), text.size());
      out += quoted;
    }
  }
  out += '\n';
}

}  // namespace tunebank
