// Comma-, semicolon- or tab-separated tables, through libcsv.

#ifndef TUNEBANK_CLIENT_FORMATS_CSV_TABLE_H_
#define TUNEBANK_CLIENT_FORMATS_CSV_TABLE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "client/formats/format.h"

namespace tunebank {

struct CsvRow {
  // Empty past the row's end.
  absl::string_view Cell(size_t column) const {
    return column < cells.size() ? cells[column] : absl::string_view();
  }

  // Without surrounding space, and without the empty cells at the end.
  absl::Span<const absl::string_view> cells;
  size_t width = 0;  // With those empty cells.
  size_t line = 0;
  bool ends_with_newline = true;
};

// Where a table starts, below any title.
struct CsvStart {
  char separator;
  size_t line;
};

// Finds the first row that `is_heading`, among the file's first lines.
std::optional<CsvStart> FindCsvStart(
    absl::string_view text, absl::FunctionRef<bool(const CsvRow&)> is_heading);

// Visits each row that is not empty, titles too. The row lasts for that visit.
// Errors name the file and line.
absl::Status ReadCsv(const InputFile& file, char separator,
                     absl::FunctionRef<absl::Status(const CsvRow&)> visit);

// The error for a last row that the end of the file has cut short.
absl::Status TruncatedRow();

// A time as a cell has it. Empty is 0; "inf" and "nan" are numbers.
absl::StatusOr<double> ParseTimeCell(absl::string_view cell);

// Appends a row. InvalidArgument for a cell that a spreadsheet would take for a
// formula, since the loaders would not undo any escape.
absl::Status AppendCsvRow(const std::vector<std::string>& cells,
                          std::string& out);

// The same for TunableOp, which reads no quotes.
absl::Status AppendUnquotedCsvRow(const std::vector<std::string>& cells,
                                  std::string& out);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_CSV_TABLE_H_
