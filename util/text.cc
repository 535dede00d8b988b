#include "util/text.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// Branch-free and in runs of a fixed size, so that the compiler vectorises it.
bool IsPlainAscii(absl::string_view text) {
  const auto is_unusual = [](char c) {
    return static_cast<uint8_t>(static_cast<uint8_t>(c - ' ') > '~' - ' ');
  };
  constexpr size_t kRun = 16;
  uint8_t unusual = 0;
  for (; text.size() >= kRun; text.remove_prefix(kRun)) {
    for (size_t i = 0; i < kRun; ++i) unusual |= is_unusual(text.data()[i]);
  }
  for (const char c : text) unusual |= is_unusual(c);
  return unusual == 0;
}

bool IsContinuationByte(char c) { return (c & 0xC0) == 0x80; }

// Of the code that `text` starts with, or 0. Buildkite's timestamps are one.
size_t ColourCodeSize(absl::string_view text) {
  const bool is_stamp = absl::StartsWith(text, "\033_bk;t=");
  if (!is_stamp && !absl::StartsWith(text, "\033[")) return 0;
  size_t last = is_stamp ? 7 : 2;
  while (last < text.size() && (absl::ascii_isdigit(text[last]) ||
                                text[last] == ';' || text[last] == '?'))
    ++last;
  return last < text.size() && (is_stamp ? text[last] == '\a'
                                         : absl::ascii_isalpha(text[last]))
             ? last + 1
             : 0;
}

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

bool IsDigits(absl::string_view text) {
  return !text.empty() &&
         std::all_of(text.begin(), text.end(), absl::ascii_isdigit);
}

uint64_t CountLineFeeds(absl::string_view bytes) {
  // In runs of a fixed size, which the compiler vectorises.
  constexpr size_t kRun = 128;
  uint64_t total = 0;
  for (; bytes.size() >= kRun; bytes.remove_prefix(kRun)) {
    uint8_t count = 0;
    for (size_t i = 0; i < kRun; ++i) count += bytes.data()[i] == '\n' ? 1 : 0;
    total += count;
  }
  return total + std::count(bytes.begin(), bytes.end(), '\n');
}

absl::string_view LineAround(absl::string_view text, size_t position) {
  const void* before = memrchr(text.data(), '\n', position);
  const size_t start = before == nullptr
                           ? 0
                           : static_cast<const char*>(before) - text.data() + 1;
  return text.substr(start, text.find('\n', position) - start);
}

void ForEachUncoloured(absl::string_view bytes,
                       absl::FunctionRef<void(absl::string_view)> visit) {
  for (size_t code = 0;
       (code = bytes.find('\033', code)) != absl::string_view::npos;) {
    const size_t size = ColourCodeSize(bytes.substr(code));
    if (size == 0) {
      ++code;
      continue;
    }
    visit(bytes.substr(0, code));
    bytes.remove_prefix(std::exchange(code, 0) + size);
  }
  visit(bytes);
}

std::string WithoutColours(absl::string_view bytes) {
  std::string result;
  result.reserve(bytes.size());
  ForEachUncoloured(bytes, [&](absl::string_view part) {
    result.append(part.data(), part.size());
  });
  return result;
}

absl::Status CheckLine(absl::string_view what, absl::string_view text,
                       size_t max_bytes) {
  if (text.size() > max_bytes) {
    return BadInput(what, " has ", text.size(), " bytes; the limit is ",
                    max_bytes);
  }
  if (IsPlainAscii(text)) return absl::OkStatus();
  if (!IsUtf8(text)) return BadInput(what, " ", Quoted(text), " is not UTF-8");
  if (std::any_of(text.begin(), text.end(), absl::ascii_iscntrl)) {
    return BadInput(what, " ", Quoted(text), " has a control character");
  }
  return absl::OkStatus();
}

std::string Printable(absl::string_view bytes) {
  if (IsPlainAscii(bytes)) return std::string(bytes);
  if (!IsUtf8(bytes)) return absl::CHexEscape(bytes);
  std::string result;
  for (size_t i = 0; i < bytes.size(); ++i) {
    // Terminals also obey the two-byte controls, U+0080 to U+009F.
    if (bytes[i] == '\xC2' && static_cast<uint8_t>(bytes[i + 1]) < 0xA0) {
      result += absl::CHexEscape(bytes.substr(i++, 2));
    } else if (absl::ascii_iscntrl(bytes[i])) {
      result += absl::CHexEscape(bytes.substr(i, 1));
    } else {
      result += bytes[i];
    }
  }
  return result;
}

std::string PrintableLogLine(absl::string_view line) {
  if (IsPlainAscii(line)) return std::string(line);
  const std::string plain = WithoutColours(absl::StripSuffix(line, "\r"));
  return absl::StrJoin(absl::StrSplit(plain, '\t'), "\t",
                       [](std::string* out, absl::string_view part) {
                         *out += Printable(part);
                       });
}

std::string Abbreviated(absl::string_view bytes, size_t max_bytes) {
  constexpr absl::string_view kEllipsis = "...";
  size_t needed = max_bytes + 4;
  while (needed < bytes.size() && needed < max_bytes + 8 &&
         IsContinuationByte(bytes[needed]))
    ++needed;
  std::string text = Printable(bytes.substr(0, needed));
  if (text.size() <= max_bytes) return text;
  size_t end = max_bytes - std::min(max_bytes, kEllipsis.size());
  while (end > 0 && IsContinuationByte(text[end])) --end;
  return absl::StrCat(text.substr(0, end), kEllipsis);
}

std::string Quoted(absl::string_view bytes) {
  return absl::StrCat("'", Abbreviated(bytes, 120), "'");
}

std::string ShellWord(absl::string_view text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=,./:@", c);
  };
  return !text.empty() && std::all_of(text.begin(), text.end(), is_plain)
             ? std::string(text)
             : absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}),
                            "'");
}

absl::StatusOr<absl::Duration> ParseLifetime(absl::string_view text) {
  std::string hours(text);
  const bool in_days =
      hours.ends_with('d') && hours.find_first_of("hms") == std::string::npos;
  if (in_days) hours.back() = 'h';
  absl::Duration time;
  if (!absl::ParseDuration(hours, &time) || time <= absl::ZeroDuration() ||
      time == absl::InfiniteDuration())
    return BadInput("write a duration, like 30m, 2h or 7d");
  return in_days ? 24 * time : time;
}

std::string FormatNumber(double value) {
  std::array<char, 32> buffer{};
  return {buffer.data(),
          std::to_chars(buffer.begin(), buffer.end(), value).ptr};
}

std::string FormatCount(uint64_t count, absl::string_view noun,
                        absl::string_view plural) {
  if (count == 1) return absl::StrCat("1 ", noun);
  return plural.empty() ? absl::StrCat(count, " ", noun, "s")
                        : absl::StrCat(count, " ", plural);
}

std::string FormatMicros(double time_us) {
  return time_us > 0 ? absl::StrFormat("%.7g us", time_us) : "untimed";
}

std::string FormatSeconds(double seconds) {
  return seconds < 120    ? absl::StrFormat("%.1f s", seconds)
         : seconds < 7200 ? absl::StrFormat("%.1f min", seconds / 60)
                          : absl::StrFormat("%.1f h", seconds / 3600);
}

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (amount < 1024) return absl::StrFormat("%.1f %s", amount, unit);
    amount /= 1024;
  }
  return absl::StrFormat("%.1f TiB", amount);
}

std::string FormatDate(int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                          absl::FromUnixSeconds(unix_seconds),
                          absl::UTCTimeZone());
}

}  // namespace tunebank
