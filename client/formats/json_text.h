// JSON as the formats read and write it.

#ifndef TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_
#define TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// Far deeper than any tuning file, and safe for code that recurses.
inline constexpr int kMaxJsonDepth = 64;

// In their written order, repeats included. InvalidArgument if `text` is not an
// object, or is nested too deeply.
absl::StatusOr<std::vector<std::string>> KeysOfJsonObject(
    absl::string_view text);

// Its dump() is the canonical form of a config: sorted, with no spaces.
// The errors are those of KeysOfJsonObject.
absl::StatusOr<nlohmann::json> ParseJsonObject(absl::string_view text);

// Appends UTF-8 `text` as a JSON string.
void AppendJsonString(absl::string_view text, std::string& out);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_
