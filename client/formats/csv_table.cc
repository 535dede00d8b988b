#include "client/formats/csv_table.h"

#include <csv.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "util/csv.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kMaxColumns = 1024;
// The heading is within this much of the start.
constexpr size_t kHeadingBytes = size_t{16} << 10;

// Collects libcsv's cells into rows.
class CsvParser {
 public:
  // The visitor returns whether to go on.
  using Visitor = absl::FunctionRef<bool(const CsvRow&)>;

  CsvParser(char separator, Visitor visit) : visit_(visit) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, size_t{64} << 10);
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // InvalidArgument if the row at line() is malformed.
  absl::Status Parse(absl::string_view text) {
    constexpr size_t kStep = 4096;
    for (size_t at = 0; at < text.size() && more_; at += kStep) {
      const absl::string_view piece = text.substr(at, kStep);
      csv_parse(&parser_, piece.data(), piece.size(), OnCell, OnRowEnd, this);
    }
    if (more_) csv_fini(&parser_, OnCell, OnRowEnd, this);
    return error_;
  }

  size_t line() const { return line_; }

 private:
  static void OnCell(void* data, size_t size, void* self) {
    static_cast<CsvParser*>(self)->AddCell(
        {static_cast<const char*>(data), size});
  }
  static void OnRowEnd(int terminator, void* self) {
    static_cast<CsvParser*>(self)->EndRow(terminator);
  }

  void AddCell(absl::string_view cell) {
    if (!more_) return;
    if (ends_.size() == kMaxColumns) {
      return Fail(BadInput("the row has more than ", kMaxColumns, " cells"));
    }
    bytes_.append(cell.data(), cell.size());
    ends_.push_back(bytes_.size());
  }

  // libcsv reports a carriage return and a line feed as two row ends.
  void EndRow(int terminator) {
    if (more_ && absl::StrContains(bytes_, '\n')) {
      Fail(BadInput("a quote is not closed on its line"));
    }
    if (more_ && !bytes_.empty()) VisitRow(terminator != -1);
    if (more_ &&
        (terminator != '\n' || last_terminator_ != '\r' || !ends_.empty())) {
      ++line_;
    }
    last_terminator_ = terminator;
    bytes_.clear();
    ends_.clear();
  }

  void VisitRow(bool ends_with_newline) {
    cells_.clear();
    size_t start = 0;
    for (const size_t end : ends_) {
      cells_.emplace_back(bytes_.data() + start, end - start);
      start = end;
    }
    while (cells_.back().empty()) cells_.pop_back();
    more_ = visit_({cells_, ends_.size(), line_, ends_with_newline});
  }

  void Fail(absl::Status error) {
    error_ = std::move(error);
    more_ = false;
  }

  csv_parser parser_{};
  Visitor visit_;
  std::string bytes_;  // The cells of the row so far, end to end.
  std::vector<size_t> ends_;
  std::vector<absl::string_view> cells_;
  size_t line_ = 1;
  int last_terminator_ = 0;
  bool more_ = true;
  absl::Status error_;
};

}  // namespace

std::optional<CsvStart> FindCsvStart(
    absl::string_view text, absl::FunctionRef<bool(const CsvRow&)> is_heading) {
  std::optional<CsvStart> start;
  for (const char separator : {',', ';', '\t', '|'}) {
    const auto visit = [&](const CsvRow& row) {
      if (is_heading(row)) start = {separator, row.line};
      return !start.has_value();
    };
    CsvParser(separator, visit)
        .Parse(text.substr(0, kHeadingBytes))
        .IgnoreError();
    if (start.has_value()) break;
  }
  return start;
}

absl::Status ReadCsv(const InputFile& file, char separator,
                     absl::FunctionRef<absl::Status(const CsvRow&)> visit) {
  absl::Status status;
  const auto visit_until_error = [&](const CsvRow& row) {
    status = visit(row);
    return status.ok();
  };
  CsvParser parser(separator, visit_until_error);
  status.Update(parser.Parse(file.text));
  return file.AtLine(parser.line(), status);
}

absl::Status TruncatedRow() {
  return BadInput("the file is truncated: it ends in the middle of this row");
}

absl::StatusOr<double> ParseTimeCell(absl::string_view cell) {
  double time = 0;
  if (cell.empty() || absl::SimpleAtod(cell, &time)) return time;
  return BadInput("the time ", Quoted(cell), " is not a number like 12.5");
}

absl::Status AppendCsvRow(const std::vector<std::string>& cells,
                          std::string& out) {
  for (const std::string& cell : cells) {
    if (LooksLikeFormula(cell) || Printable(cell) != cell) {
      return BadInput(
          Quoted(cell),
          " cannot be a cell: it is not plain text to a spreadsheet");
    }
  }
  AppendCsvCells(cells, out);
  return absl::OkStatus();
}

absl::Status AppendUnquotedCsvRow(const std::vector<std::string>& cells,
                                  std::string& out) {
  for (const std::string& cell : cells) {
    if (cell.find_first_of(",\"") != std::string::npos) {
      return BadInput(Quoted(cell),
                      " has a comma or a quote, which TunableOp cannot read");
    }
  }
  return AppendCsvRow(cells, out);
}

}  // namespace tunebank
