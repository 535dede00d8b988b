#include "client/formats/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/triton_cache.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Those with the surest marks first.
constexpr const Format* kFormats[] = {
    &kAiterFormat,  &kAitemplateFormat,  &kJsonLinesFormat,
    &kSglangFormat, &kTritonFormat,      &kTunableOpFormat,
    &kVllmFormat,   &kAiterTritonFormat, &kInductorFormat};

bool IsNamedLike(const Format& format, const std::filesystem::path& path) {
  return absl::EqualsIgnoreCase(path.extension().string(), format.extension) ||
         (format.also_named != nullptr && format.also_named(path));
}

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
  std::sort(names.begin(), names.end());
  return names;
}

const Format* FindFormat(absl::string_view name) {
  for (const Format* format : kFormats) {
    if (format->name == name) return format;
  }
  return nullptr;
}

bool IsNamedLikeResults(const std::filesystem::path& path,
                        const Format* format) {
  if (IsCacheHash(path.parent_path().filename().string()) &&
      path.extension() == ".json" && !kTritonFormat.recognizes({path}))
    return false;
  return std::any_of(std::begin(kFormats), std::end(kFormats),
                     [&](const Format* each) {
                       return (format == nullptr || format == each) &&
                              IsNamedLike(*each, path);
                     });
}

absl::StatusOr<const Format*> RecognizeFormat(const InputFile& file) {
  for (const Format* format : kFormats) {
    if (IsNamedLike(*format, file.path) && format->recognizes(file))
      return format;
  }
  RETURN_IF_ERROR(CheckEncoding(file));
  if (absl::StrContains(file.path.filename().string(), "device_name="))
    return file.Refuse(
        "nothing in its name or folders tells whose it is; pass --format "
        "sglang or vllm");
  std::vector<absl::string_view> likely;
  const bool known_extension = IsNamedLikeResults(file.path, nullptr);
  for (const Format* format : kFormats) {
    if (!known_extension || IsNamedLike(*format, file.path)) {
      likely.push_back(format->name);
    }
  }
  return file.Refuse(absl::StrCat(
      "nothing in its name or text tells its format; pass --format ",
      absl::StrJoin(likely, " or "),
      ", or convert it to JSON Lines, which holds any result"));
}

absl::Status Import(const Format& format, InputFile file, RowWriter& rows) {
  if (!format.is_binary) RETURN_IF_ERROR(CheckEncoding(file));
  if (!rows.shapes_only() && file.IsUntunedList()) {
    rows.Note("lists shapes to tune, not results");
    return absl::OkStatus();
  }
  absl::ConsumePrefix(&file.text, "\xEF\xBB\xBF");
  if (absl::StripAsciiWhitespace(file.text).empty()) {
    rows.Note("is empty");
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(format.read(file, rows));
  return rows.Flush();
}

}  // namespace tunebank
