// What --json prints. docs/cli.md describes the fields.

#ifndef TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
#define TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_

#include <nlohmann/json.hpp>

#include "tunebank/v1/service.pb.h"

namespace tunebank {

using Json = nlohmann::ordered_json;

// One value, on one line.
std::string JsonText(const Json& value);
void PrintJson(const Json& value);

// Prints an array item by item.
class JsonArrayPrinter {
 public:
  void Add(const Json& item);
  void Finish() const;

 private:
  bool is_empty_ = true;
};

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
Json ToJson(const v1::TraceInfo& trace);

template <typename Messages>
Json ToJsonArray(const Messages& messages) {
  Json array = Json::array();
  for (const auto& message : messages) array.push_back(ToJson(message));
  return array;
}

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
