// The JSON forms that the CLI, JSON Lines files and the web pages share.
// docs/cli.md describes the fields.

#ifndef TUNEBANK_PROTO_JSON_H_
#define TUNEBANK_PROTO_JSON_H_

#include <nlohmann/json.hpp>
#include <string>

#include "proto/key.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

using Json = nlohmann::ordered_json;

// One value, on one line.
std::string JsonText(const Json& value);

// These add the fields of the JSON Lines format, and leave out what is
// unstated.
void AddToJson(const KeyParts& key, Json& object);
void AddToJson(const v1::Environment& environment, Json& object);
void AddToJson(const v1::Measurement& measurement, Json& object);
void AddToJson(const v1::Candidate& candidate, Json& object);
void AddToJson(const v1::Wanted& wanted, Json& object);

// Adds "config" or, if the bytes are not UTF-8, "config_base64"; and "time_us".
void AddConfigToJson(const std::string& config, double time_us, Json& object);

Json ToJson(const v1::Answer& answer);
Json ToJson(const v1::BundleInfo& bundle);
Json ToJson(const v1::Counts& counts);
Json ToJson(const v1::Entry& entry);
Json ToJson(const v1::Act& act);
Json ToJson(const v1::DiffRow& row);
Json ToJson(const v1::Explanation& explanation);
Json ToJson(const v1::Neighbour& neighbour);
Json ToJson(const v1::Suggestion& suggestion);
Json ToJson(const v1::Wanted& wanted);
Json ToJson(const v1::WinnerChange& change);
Json ToJson(const v1::DebugRule& rule);
Json ToJson(const v1::Event& event);
Json ToJson(const v1::Finding& finding);
Json ToJson(const v1::LookupCounts& counts);
Json ToJson(const v1::TraceDiff& diff);
Json ToJson(const v1::TraceLine& line);
Json ToJson(const v1::Stats& stats);
Json ToJson(const v1::Submission& submission);
Json ToJson(const v1::Token& token);
Json ToJson(const v1::TraceInfo& trace);

template <typename Messages>
Json ToJsonArray(const Messages& messages) {
  Json array = Json::array();
  for (const auto& message : messages) array.push_back(ToJson(message));
  return array;
}

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_JSON_H_
