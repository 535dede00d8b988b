#include "client/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestCut = 12;
constexpr char kClearLine[] = "\r\033[K";

void WriteLines(absl::string_view prefix, absl::string_view text,
                std::FILE* stream) {
  for (const absl::string_view line :
       absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    std::fputs(absl::StrCat(prefix, Printable(line), "\n").c_str(), stream);
  }
}

// 0 if standard output is not a terminal.
size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace

bool OutputIsTerminal() {
  static const bool kIsTerminal = isatty(STDOUT_FILENO) != 0;
  return kIsTerminal;
}

void PrintBytes(absl::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void PrintText(absl::string_view text) { WriteLines("", text, stdout); }

void PrintNote(absl::string_view text) {
  std::fflush(stdout);
  WriteLines("tunebank: ", text, stderr);
}

void PrintLogLine(absl::string_view prefix, absl::string_view line,
                  bool was_cut) {
  PrintBytes(absl::StrCat(prefix, PrintableLogLine(line),
                          was_cut ? " [...]\n" : "\n"));
}

Table::Table(std::vector<std::string> headings, int indent)
    : has_headings_(!headings.empty()), indent_(indent) {
  if (has_headings_) rows_.push_back(std::move(headings));
}

void Table::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = cell.empty() ? "-" : Printable(cell);
  rows_.push_back(std::move(cells));
}

std::vector<size_t> Table::ColumnWidths() const {
  std::vector<size_t> widths(rows_.front().size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  }
  const size_t room = TerminalWidth();
  // A table of names and values wraps instead: its values are the point.
  if (room == 0 || !has_headings_) return widths;
  size_t total = std::accumulate(widths.begin(), widths.end(),
                                 indent_ + kColumnGap * (widths.size() - 1));
  for (; total > room; --total) {
    size_t& widest = *std::max_element(widths.begin(), widths.end());
    if (widest <= kNarrowestCut) break;
    --widest;
  }
  return widths;
}

void Table::Print() const {
  if (rows_.size() <= (has_headings_ ? 1 : 0)) return;
  const std::vector<size_t> widths = ColumnWidths();
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent_, ' ');
    for (size_t i = 0; i < widths.size(); ++i) {
      const size_t end = line.size() + widths[i] + kColumnGap;
      line +=
          row[i].size() > widths[i] ? Abbreviated(row[i], widths[i]) : row[i];
      if (i + 1 < widths.size()) line.resize(end, ' ');
    }
    PrintBytes(line + "\n");
  }
}

ProgressBar::ProgressBar(uint64_t total_bytes)
    : total_bytes_(total_bytes),
      next_drawing_(isatty(STDERR_FILENO) != 0
                        ? absl::Now() + absl::Milliseconds(300)
                        : absl::InfiniteFuture()) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(kClearLine, stderr);
}

void ProgressBar::Advance(uint64_t bytes) {
  constexpr uint64_t kCells = 30;
  done_bytes_ += bytes;
  const absl::Time now = absl::Now();
  const bool finished = drawn_ && done_bytes_ == total_bytes_;
  if (now < next_drawing_ && !finished) return;
  next_drawing_ = now + absl::Milliseconds(100);
  drawn_ = true;
  std::string line =
      absl::StrCat(kClearLine, "Uploading ", FormatBytes(done_bytes_));
  if (total_bytes_ != 0 && done_bytes_ <= total_bytes_) {
    const uint64_t filled = kCells * done_bytes_ / total_bytes_;
    absl::StrAppend(&line, " of ", FormatBytes(total_bytes_), " [",
                    std::string(filled, '#'), std::string(kCells - filled, ' '),
                    "]");
  }
  std::fputs(line.c_str(), stderr);
}

}  // namespace tunebank
