// JSON as the formats and the CLI use it.

#ifndef TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_
#define TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/key.h"
#include "tunebank/v1/advice.pb.h"
#include "tunebank/v1/model.pb.h"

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

// These add the fields of the JSON Lines format, and leave out what is
// unstated.
void AddToJson(const KeyParts& key, nlohmann::ordered_json& object);
void AddToJson(const v1::Environment& environment,
               nlohmann::ordered_json& object);
void AddToJson(const v1::Measurement& measurement,
               nlohmann::ordered_json& object);
void AddToJson(const v1::Candidate& candidate, nlohmann::ordered_json& object);
void AddToJson(const v1::Wanted& wanted, nlohmann::ordered_json& object);

// Adds "config" or, if the bytes are not UTF-8, "config_base64"; and "time_us".
void AddConfigToJson(const std::string& config, double time_us,
                     nlohmann::ordered_json& object);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_JSON_TEXT_H_
