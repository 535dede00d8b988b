#include "client/formats/json_file.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/formats/json_text.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

std::string WithNullForNonFinite(absl::string_view text) {
  std::string result;
  for (bool in_string = false; !text.empty();) {
    if (!in_string && (absl::ConsumePrefix(&text, "Infinity") ||
                       absl::ConsumePrefix(&text, "-Infinity") ||
                       absl::ConsumePrefix(&text, "NaN"))) {
      result += "null";
      continue;
    }
    const absl::string_view next =
        text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    in_string ^= next == "\"";
    result.append(next.data(), next.size());
    text.remove_prefix(next.size());
  }
  return result;
}

}  // namespace

size_t LineCounter::LineAt(size_t offset) {
  offset = std::min(offset, text_.size());
  if (offset > offset_) {
    line_ += CountLineFeeds(text_.substr(offset_, offset - offset_));
    offset_ = offset;
  }
  return line_;
}

size_t LineCounter::LineOfNext(const std::string& key) {
  const size_t quote = text_.find(absl::StrCat("\"", key, "\""), offset_);
  return LineAt(quote == absl::string_view::npos ? offset_ : quote + 1);
}

absl::StatusOr<nlohmann::ordered_json> ParseJsonFile(const InputFile& file) {
  const std::string text = WithNullForNonFinite(file.text);
  const absl::Status shape = KeysOfJsonObject(text).status();
  try {
    if (shape.ok()) return nlohmann::ordered_json::parse(text);
    // Only for its message: it finds the place of a syntax error.
    std::ignore = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const absl::string_view what = error.what();
    return file.AtLine(
        LineCounter(text).LineAt(error.byte - 1),
        error.byte > text.size()
            ? BadInput("the file is truncated: its JSON is not closed")
            : BadInput("bad JSON",
                       Abbreviated(what.substr(what.find(": ")), 200)));
  } catch (const nlohmann::json::out_of_range&) {
    return file.Refuse("a number is too large");
  }
  return file.AtLine(1, shape);
}

absl::Status ExpectingLayout(absl::string_view layout,
                             absl::FunctionRef<absl::Status()> read) {
  try {
    return read();
  } catch (const nlohmann::json::exception& error) {
    const absl::string_view what = error.what();
    return BadInput("expected ", layout, ", but ",
                    Abbreviated(what.substr(what.find("] ") + 2), 200));
  }
}

}  // namespace tunebank
