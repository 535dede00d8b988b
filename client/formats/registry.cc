#include "client/formats/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr const Format* kFormats[] = {&kAiterFormat, &kJsonLinesFormat,
                                      &kSglangFormat, &kTunableOpFormat,
                                      &kVllmFormat};

absl::Status CheckEncoding(const InputFile& file) {
  const auto is_text = [](absl::string_view bytes) {
    return IsUtf8(bytes) && !absl::StrContains(bytes, '\0');
  };
  if (is_text(file.text)) return absl::OkStatus();
  size_t number = 1;
  for (const absl::string_view line : absl::StrSplit(file.text, '\n')) {
    if (!is_text(line)) break;
    ++number;
  }
  return file.AtLine(
      number, BadInput("this is not UTF-8 text; save the file as UTF-8"));
}

}  // namespace

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const Format* format : kFormats) names.emplace_back(format->name);
  return names;
}

const Format* FindFormat(absl::string_view name) {
  for (const Format* format : kFormats) {
    if (format->name == name) return format;
  }
  return nullptr;
}

bool HasResultExtension(const std::filesystem::path& path,
                        const Format* format) {
  return std::any_of(std::begin(kFormats), std::end(kFormats),
                     [&](const Format* each) {
                       return (format == nullptr || format == each) &&
                              absl::EqualsIgnoreCase(path.extension().string(),
                                                     each->extension);
                     });
}

absl::StatusOr<const Format*> RecognizeFormat(const InputFile& file) {
  for (const Format* format : kFormats) {
    if (HasResultExtension(file.path, format) && format->recognizes(file))
      return format;
  }
  RETURN_IF_ERROR(CheckEncoding(file));
  std::vector<absl::string_view> likely;
  const bool known_extension = HasResultExtension(file.path, nullptr);
  for (const Format* format : kFormats) {
    if (!known_extension || HasResultExtension(file.path, format)) {
      likely.push_back(format->name);
    }
  }
  return file.Refuse(absl::StrCat(
      "nothing in its name or text tells its format; pass --format ",
      absl::StrJoin(likely, " or ")));
}

absl::Status Import(const Format& format, InputFile file, RowWriter& rows) {
  RETURN_IF_ERROR(CheckEncoding(file));
  absl::ConsumePrefix(&file.text, "\xEF\xBB\xBF");
  if (absl::StripAsciiWhitespace(file.text).empty()) {
    rows.Note("is empty");
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(format.read(file, rows));
  return rows.Flush();
}

}  // namespace tunebank
