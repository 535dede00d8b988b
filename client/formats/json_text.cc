#include "client/formats/json_text.h"

#include <simdjson.h>

#include <cstdint>
#include <nlohmann/json.hpp>

#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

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

}  // namespace tunebank
