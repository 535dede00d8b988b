// Output for people. Text that users wrote cannot control the terminal.

#ifndef TUNEBANK_CLIENT_CLI_TERMINAL_H_
#define TUNEBANK_CLIENT_CLI_TERMINAL_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace tunebank {

bool OutputIsTerminal();

// How many rows a listing has with no --limit; 0 is all. Only a person's view
// is cut short unasked.
inline constexpr uint64_t kTerminalRows = 50;
inline uint64_t DefaultLimit(bool json) {
  return OutputIsTerminal() && !json ? kTerminalRows : 0;
}

// To standard output, byte for byte.
void PrintBytes(absl::string_view bytes);

// To standard output, with control characters other than line feeds escaped,
// and a final line feed.
void PrintText(absl::string_view text);

// The same, to standard error, with "tunebank: " before each line.
void PrintNote(absl::string_view text);

// One line of a log after `prefix`, to standard output: without its colours,
// and with other control characters than tabs escaped.
void PrintLogLine(absl::string_view prefix, absl::string_view line,
                  bool was_cut = false);

// Rows in aligned columns. On a terminal the widest columns are cut to fit.
class Table {
 public:
  // With no headings, the table has no heading line.
  explicit Table(std::vector<std::string> headings = {}, int indent = 0);

  void AddRow(std::vector<std::string> cells);

  // A table with headings but no rows prints nothing.
  void Print() const;

 private:
  std::vector<size_t> ColumnWidths() const;

  bool has_headings_;
  size_t indent_;
  std::vector<std::vector<std::string>> rows_;
};

// Shows how far an upload is, if standard error is a terminal and the upload
// takes long enough to matter. Clears itself when destroyed.
class ProgressBar {
 public:
  // 0 if the size is unknown.
  explicit ProgressBar(uint64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Advance(uint64_t bytes);

 private:
  const uint64_t total_bytes_;
  uint64_t done_bytes_ = 0;
  absl::Time next_drawing_;
  bool drawn_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_TERMINAL_H_
