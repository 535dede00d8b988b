#include "util/text.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// Branch-free, so that the compiler can vectorise it.
bool IsPlainAscii(absl::string_view text) {
  uint8_t unusual = 0;
  for (const char c : text) {
    unusual |= static_cast<uint8_t>(static_cast<uint8_t>(c - ' ') > '~' - ' ');
  }
  return unusual == 0;
}

bool IsContinuationByte(char c) { return (c & 0xC0) == 0x80; }

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  return simdjson::validate_utf8(bytes.data(), bytes.size());
}

bool IsDigits(absl::string_view text) {
  return !text.empty() &&
         std::all_of(text.begin(), text.end(), absl::ascii_isdigit);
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

std::string Abbreviated(absl::string_view bytes, size_t max_bytes) {
  constexpr absl::string_view kEllipsis = "...";
  std::string text = Printable(bytes);
  if (text.size() <= max_bytes) return text;
  size_t end = max_bytes - std::min(max_bytes, kEllipsis.size());
  while (end > 0 && IsContinuationByte(text[end])) --end;
  return absl::StrCat(text.substr(0, end), kEllipsis);
}

std::string Quoted(absl::string_view bytes) {
  return absl::StrCat("'", Abbreviated(bytes, 120), "'");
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
