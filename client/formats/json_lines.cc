// Tunebank's own format: one JSON object a line, which can state everything.

#include <simdjson.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_text.h"
#include "proto/json.h"
#include "proto/limits.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

using simdjson::dom::element;

absl::string_view View(std::string_view text) {
  return {text.data(), text.size()};
}

absl::StatusOr<absl::string_view> AsText(element value) {
  if (!value.is_string()) return BadInput("expected a string");
  return View(value.get_string().value_unsafe());
}

// Calls `visit(name, value)` for each field that is not null.
template <typename Visitor>
absl::Status ForEachMember(element value, Visitor visit) {
  simdjson::dom::object object;
  if (value.get(object) != simdjson::SUCCESS)
    return BadInput("expected an object");
  for (const auto [name, member] : object) {
    if (member.is_null()) continue;
    const absl::Status status = visit(View(name), member);
    if (!status.ok()) return At(Quoted(View(name)), status);
  }
  return absl::OkStatus();
}

absl::Status ReadSignature(element value, std::string& signature) {
  if (value.is_string()) {
    signature = value.get_string().value_unsafe();
    return absl::OkStatus();
  }
  return ForEachMember(value, [&](absl::string_view name, element field) {
    if (name.find_first_of(",=") != absl::string_view::npos) {
      return BadInput("a field's name cannot have ',' or '='");
    }
    AppendField(name,
                field.is_string() ? std::string(*AsText(field))
                                  : simdjson::minify(field),
                signature);
    return absl::OkStatus();
  });
}

// Versions are strings, because the number 3.10 would read as 3.1.
absl::Status ReadFacts(element value, bool required,
                       v1::Environment& environment) {
  return ForEachMember(value, [&](absl::string_view name, element fact) {
    ASSIGN_OR_RETURN(const absl::string_view version, AsText(fact));
    AddFact(name, version, required, environment);
    return absl::OkStatus();
  });
}

absl::Status ReadText(element value, std::string& out) {
  ASSIGN_OR_RETURN(const absl::string_view text, AsText(value));
  out.assign(text.data(), text.size());
  return absl::OkStatus();
}

// The fields that a Measurement and a Candidate share.
template <typename Trial>
absl::Status ReadTrialField(absl::string_view name, element value,
                            Trial& trial) {
  if (name == "config" && value.is_object()) {
    ASSIGN_OR_RETURN(const nlohmann::json config,
                     ParseJsonObject(simdjson::minify(value)));
    trial.set_config(config.dump());
    return absl::OkStatus();
  }
  if (name == "config") return ReadText(value, *trial.mutable_config());
  if (name == "reason") return ReadText(value, *trial.mutable_reason());
  if (name == "time_us") {
    if (!value.is_number()) return BadInput("expected a number");
    trial.set_time_us(value.get_double().value_unsafe());
    return absl::OkStatus();
  }
  if (name == "config_base64") {
    ASSIGN_OR_RETURN(const absl::string_view text, AsText(value));
    return absl::Base64Unescape(text, trial.mutable_config())
               ? absl::OkStatus()
               : BadInput("expected base64");
  }
  if (name != "outcome") return BadInput("there is no such field");
  ASSIGN_OR_RETURN(const absl::string_view word, AsText(value));
  v1::Outcome outcome = v1::OUTCOME_OK;
  if (!v1::Outcome_Parse("OUTCOME_" + absl::AsciiStrToUpper(word), &outcome)) {
    return BadInput("expected ok, failed or incorrect");
  }
  trial.set_outcome(outcome);
  return absl::OkStatus();
}

absl::Status ReadCandidates(element value, v1::Measurement& measurement) {
  simdjson::dom::array items;
  if (value.get(items) != simdjson::SUCCESS)
    return BadInput("expected an array");
  for (const element item : items) {
    v1::Candidate& candidate = *measurement.add_candidates();
    RETURN_IF_ERROR(
        ForEachMember(item, [&](absl::string_view name, element field) {
          return ReadTrialField(absl::AsciiStrToLower(name), field, candidate);
        }));
  }
  return absl::OkStatus();
}

// One line.
struct JsonRow {
  // An unknown field is refused: a misspelt "device" would widen the result.
  absl::Status ReadField(absl::string_view name, element value) {
    if (name == "producer") return ReadText(value, *key.mutable_producer());
    if (name == "kernel") return ReadText(value, *key.mutable_kernel());
    if (name == "signature")
      return ReadSignature(value, *key.mutable_signature());
    if (name == "arch") return ReadText(value, *key.mutable_arch());
    if (name == "device") return ReadText(value, *environment.mutable_device());
    if (name == "toolchain")
      return ReadFacts(value, /*required=*/false, environment);
    if (name == "required")
      return ReadFacts(value, /*required=*/true, environment);
    if (name == "notes") return ReadText(value, *measurement.mutable_notes());
    if (name == "distorted_by")
      return ReadText(value, *measurement.mutable_distorted_by());
    if (name == "tuning_seconds") {
      double seconds = 0;
      if (value.get(seconds) != simdjson::SUCCESS)
        return BadInput("expected a number");
      measurement.set_tuning_seconds(static_cast<float>(seconds));
      return absl::OkStatus();
    }
    if (name == "candidates") return ReadCandidates(value, measurement);
    if (name != "units") return ReadTrialField(name, value, measurement);
    uint64_t units = 0;
    if (value.get(units) != simdjson::SUCCESS || units > UINT32_MAX) {
      return BadInput("expected a whole number");
    }
    environment.set_compute_units(units);
    return absl::OkStatus();
  }

  v1::Key key;
  v1::Environment environment;
  v1::Measurement measurement;
};

absl::Status ReadJsonLine(simdjson::dom::parser& parser, absl::string_view text,
                          size_t line, const InputFile& file, RowWriter& rows) {
  if (text.size() > 8 * limits::kMeasurementBytes)
    return BadInput("the line is too long");
  element object;
  if (const auto error = parser.parse(text.data(), text.size()).get(object)) {
    return BadInput(error == simdjson::DEPTH_ERROR
                        ? "the JSON is nested too deeply"
                    : text.front() == '{' && text.back() != '}'
                        ? "the line is truncated: its object is not closed"
                        : "the line is not one JSON object");
  }
  JsonRow row;
  RETURN_IF_ERROR(
      ForEachMember(object, [&](absl::string_view name, element value) {
        if (rows.shapes_only() &&
            (name == "misses" || name == "last_miss" || name == "listed"))
          return absl::OkStatus();
        return row.ReadField(absl::AsciiStrToLower(name), value);
      }));
  row.measurement.set_line(line);
  RETURN_IF_ERROR(rows.StartGroup(
      row.key.producer(), row.key.kernel(),
      row.key.arch().empty() ? file.default_arch : row.key.arch(),
      row.environment));
  return rows.Add(row.key.signature(), row.measurement);
}

absl::Status ReadJsonLines(const InputFile& file, RowWriter& rows) {
  simdjson::dom::parser parser;
  if (parser.allocate(limits::kKiB, kMaxJsonDepth) != simdjson::SUCCESS) {
    return absl::ResourceExhaustedError("out of memory");
  }
  size_t line = 0;
  for (const absl::string_view written : absl::StrSplit(file.text, '\n')) {
    ++line;
    const absl::string_view text = absl::StripAsciiWhitespace(written);
    if (text.empty()) continue;
    RETURN_IF_ERROR(
        file.AtLine(line, ReadJsonLine(parser, text, line, file, rows)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<BundleFile>> WriteJsonLines(
    const BundleContent& bundle) {
  std::vector<const ResultRow*> rows;
  for (const ResultRow& row : bundle.results.rows()) rows.push_back(&row);
  SortAsPushed(rows);
  std::vector<BundleFile> files = {{.path = "results.jsonl"}};
  for (const ResultRow* row : rows) {
    nlohmann::ordered_json object;
    AddToJson(KeyParts::Decode(row->key), object);
    AddToJson(row->environment->proto(), object);
    AddToJson(*row->measurement, object);
    absl::StrAppend(&files[0].content, object.dump(), "\n");
  }
  return files;
}

}  // namespace

const Format kJsonLinesFormat = {"jsonl", ".jsonl",
                                 [](const InputFile&) { return true; },
                                 ReadJsonLines, WriteJsonLines};

}  // namespace tunebank
