// Checking and showing text that users wrote.

#ifndef TUNEBANK_UTIL_TEXT_H_
#define TUNEBANK_UTIL_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tunebank {

bool IsUtf8(absl::string_view bytes);

// Whether `text` is one or more decimal digits.
bool IsDigits(absl::string_view text);

uint64_t CountLineFeeds(absl::string_view bytes);

// The line of `text` that holds the byte at `position`, without its line feed.
absl::string_view LineAround(absl::string_view text, size_t position);

// Visits, in order, the parts of `bytes` that are not a terminal's colour and
// cursor codes.
void ForEachUncoloured(absl::string_view bytes,
                       absl::FunctionRef<void(absl::string_view)> visit);

// Those parts, joined.
std::string WithoutColours(absl::string_view bytes);

// InvalidArgument, naming `what`, unless `text` is UTF-8 of at most `max_bytes`
// with no control character.
absl::Status CheckLine(absl::string_view what, absl::string_view text,
                       size_t max_bytes);

// `bytes` with control characters and invalid UTF-8 written as C escapes, so
// that it is one inert line on a terminal.
std::string Printable(absl::string_view bytes);

// The same for a line of a log, which keeps its tabs, and loses its colours and
// a final carriage return.
std::string PrintableLogLine(absl::string_view line);

// Printable(bytes), cut to `max_bytes` with an ellipsis if it is longer.
std::string Abbreviated(absl::string_view bytes, size_t max_bytes);

// Abbreviated and in quotes, for a message.
std::string Quoted(absl::string_view bytes);

// `text` as one word for a POSIX shell, in quotes if it needs them.
std::string ShellWord(absl::string_view text);

// Reads "30m", "2h" or "7d". InvalidArgument unless it is finite and above 0.
absl::StatusOr<absl::Duration> ParseLifetime(absl::string_view text);

// The shortest decimal form that reads back as `value`.
std::string FormatNumber(double value);

// "1 file", "2 files". Pass `plural` if it is not `noun` and an "s".
std::string FormatCount(uint64_t count, absl::string_view noun,
                        absl::string_view plural = "");

// "12.5 us", or "untimed" for 0.
std::string FormatMicros(double time_us);

// "4.2 s", "17.0 min", "3.5 h".
std::string FormatSeconds(double seconds);

// "812 B", "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// "2027-01-02T13:54:51Z".
std::string FormatDate(int64_t unix_seconds);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_TEXT_H_
