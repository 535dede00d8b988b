#include "client/formats/json_text.h"

#include <simdjson.h>

#include <cstdint>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

template <typename Trial>
void AddTrialToJson(const Trial& trial, nlohmann::ordered_json& object) {
  AddConfigToJson(trial.config(), trial.time_us(), object);
  if (trial.outcome() != v1::OUTCOME_OK)
    object["outcome"] = NameOf(trial.outcome());
  if (!trial.reason().empty()) object["reason"] = trial.reason();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> KeysOfJsonObject(
    absl::string_view text) {
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.allocate(text.size(), kMaxJsonDepth) != simdjson::SUCCESS ||
      parser.parse(text.data(), text.size()).get(object) != simdjson::SUCCESS) {
    return BadInput("expected a JSON object, nested at most ", kMaxJsonDepth,
                    " deep");
  }
  std::vector<std::string> keys;
  for (const auto member : object) keys.emplace_back(member.key);
  return keys;
}

absl::StatusOr<nlohmann::json> ParseJsonObject(absl::string_view text) {
  RETURN_IF_ERROR(
      At("the config " + Quoted(text), KeysOfJsonObject(text).status()));
  return nlohmann::json::parse(text);
}

void AppendJsonString(absl::string_view text, std::string& out) {
  // Nearly every string needs no escape, and this test is vectorised.
  uint8_t needs_escape = 0;
  for (const char c : text) {
    needs_escape |= static_cast<uint8_t>(static_cast<uint8_t>(c) < ' ') |
                    static_cast<uint8_t>(c == '"') |
                    static_cast<uint8_t>(c == '\\');
  }
  if (needs_escape != 0) {
    out += nlohmann::json(std::string(text)).dump();
    return;
  }
  out += '"';
  out.append(text.data(), text.size());
  out += '"';
}

void AddToJson(const KeyParts& key, nlohmann::ordered_json& object) {
  object["producer"] = std::string(key.producer);
  object["kernel"] = std::string(key.kernel);
  object["signature"] = std::string(key.signature);
  object["arch"] = std::string(key.arch);
}

void AddToJson(const v1::Environment& environment,
               nlohmann::ordered_json& object) {
  if (!environment.device().empty()) object["device"] = environment.device();
  if (environment.compute_units() != 0)
    object["units"] = environment.compute_units();
  for (const v1::Fact& fact : environment.facts()) {
    object[fact.required() ? "required" : "toolchain"][fact.name()] =
        fact.value();
  }
}

void AddToJson(const v1::Measurement& measurement,
               nlohmann::ordered_json& object) {
  AddTrialToJson(measurement, object);
  for (const v1::Candidate& candidate : measurement.candidates()) {
    AddTrialToJson(candidate, object["candidates"].emplace_back());
  }
  if (measurement.tuning_seconds() > 0)
    object["tuning_seconds"] = measurement.tuning_seconds();
  if (!measurement.distorted_by().empty())
    object["distorted_by"] = measurement.distorted_by();
  if (!measurement.notes().empty()) object["notes"] = measurement.notes();
}

void AddToJson(const v1::Candidate& candidate, nlohmann::ordered_json& object) {
  AddTrialToJson(candidate, object);
}

void AddToJson(const v1::Wanted& wanted, nlohmann::ordered_json& object) {
  AddToJson(KeyParts::Of(wanted.key()), object);
  AddToJson(wanted.environment(), object);
  object["misses"] = wanted.misses();
  if (wanted.misses() != 0)
    object["last_miss"] = FormatDate(wanted.last_miss_unix_seconds());
  if (wanted.listed()) object["listed"] = true;
}

void AddConfigToJson(const std::string& config, double time_us,
                     nlohmann::ordered_json& object) {
  if (IsUtf8(config)) {
    object["config"] = config;
  } else {
    object["config_base64"] = absl::Base64Escape(config);
  }
  if (time_us > 0) object["time_us"] = time_us;
}

}  // namespace tunebank
