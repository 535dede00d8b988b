#ifndef TUNEBANK_UTIL_CSV_H_
#define TUNEBANK_UTIL_CSV_H_

// Writing CSV that is safe to open in a spreadsheet.

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tunebank {

// Whether a spreadsheet would run the cell.
bool LooksLikeFormula(absl::string_view cell);

// Appends a row. Such a cell gets an apostrophe before it, which makes it text.
void AppendCsvCells(const std::vector<std::string>& cells, std::string& out);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_CSV_H_
