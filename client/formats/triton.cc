// Triton's HASH/KERNEL.autotune.json: a tuning key, and each candidate's median
// and two quantiles in milliseconds. The loader takes the fastest.

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_file.h"
#include "client/formats/json_text.h"
#include "client/formats/triton_cache.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr absl::string_view kAutotuneEnding = ".autotune.json";

bool RecognizesTriton(const InputFile& file) {
  return absl::EndsWith(file.LowerCaseName(), kAutotuneEnding);
}

// A config is spelt as the plug-in spells it: Config.all_kwargs().
v1::Candidate ReadTiming(const nlohmann::ordered_json& pair) {
  nlohmann::json config = nlohmann::json::object();
  config.update(pair.at(0).at("kwargs"));
  for (const auto& [name, value] : pair.at(0).items()) {
    if (name != "kwargs" && !value.is_null()) config[name] = value;
  }
  const nlohmann::ordered_json& median =
      pair.at(1).is_array() ? pair.at(1).at(0) : pair.at(1);
  v1::Candidate candidate;
  candidate.set_config(config.dump());
  if (median.is_null()) {
    candidate.set_outcome(v1::OUTCOME_FAILED);
    candidate.set_reason("it did not run");
  } else {
    candidate.set_time_us(median.get<double>() * 1000);
  }
  return candidate;
}

// Makes the fastest candidate the result.
void PromoteFastest(v1::Measurement& measurement) {
  auto& candidates = *measurement.mutable_candidates();
  const auto rank = [](const v1::Candidate& each) {
    return std::pair(each.outcome() != v1::OUTCOME_OK, each.time_us());
  };
  const auto fastest = std::min_element(
      candidates.begin(), candidates.end(),
      [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  measurement.set_config(fastest->config());
  measurement.set_time_us(fastest->time_us());
  measurement.set_outcome(fastest->outcome());
  measurement.set_reason(fastest->reason());
  candidates.erase(fastest);
}

absl::Status ReadTuning(const InputFile& file,
                        const nlohmann::ordered_json& tuning, RowWriter& rows) {
  std::string kernel = file.path.filename();
  if (!RecognizesTriton(file))
    return BadInput("the file's name must be KERNEL.autotune.json");
  kernel.resize(kernel.size() - kAutotuneEnding.size());
  const std::filesystem::path folder = file.path.parent_path();
  const bool in_cache = IsCacheHash(folder.filename().string());
  const auto compiled = in_cache
                            ? FindCompiledKernel(folder.parent_path(), kernel)
                            : std::nullopt;
  if (!compiled.has_value() && file.default_arch.empty()) {
    return BadInput(
        "no arch: the file states none, nor do the kernels beside it agree on "
        "one; pass --arch");
  }
  v1::Environment environment;
  if (compiled.has_value() && !compiled->triton_version.empty())
    AddFact("triton", compiled->triton_version, /*required=*/false,
            environment);
  RETURN_IF_ERROR(rows.StartGroup(
      kTritonFormat.name, kernel,
      compiled.has_value() ? compiled->arch : file.default_arch, environment));

  std::string signature;
  AppendField("key", tuning.at("key").dump(), signature);
  if (in_cache) AppendField("cache", folder.filename().string(), signature);
  v1::Measurement measurement;
  for (const auto& pair :
       tuning.at("configs_timings")
           .get_ref<const nlohmann::ordered_json::array_t&>())
    *measurement.add_candidates() = ReadTiming(pair);
  if (measurement.candidates().empty())
    return BadInput("there is no config in configs_timings");
  PromoteFastest(measurement);
  measurement.set_line(1);
  return rows.Add(signature, measurement);
}

absl::Status ReadTriton(const InputFile& file, RowWriter& rows) {
  ASSIGN_OR_RETURN(const nlohmann::ordered_json tuning, ParseJsonFile(file));
  return file.AtLine(1, ExpectingLayout("a key and configs_timings", [&] {
                       return ReadTuning(file, tuning, rows);
                     }));
}

absl::StatusOr<std::string> TimingText(const std::string& config,
                                       double time_us) {
  ASSIGN_OR_RETURN(nlohmann::json kwargs, ParseJsonObject(config));
  nlohmann::json written;
  for (const char* option :
       {"num_warps", "num_ctas", "num_stages", "maxnreg", "ir_override"}) {
    if (kwargs.contains(option)) written[option] = kwargs[option];
    kwargs.erase(option);
  }
  written["kwargs"] = kwargs;
  const std::string time =
      time_us < 0 ? "Infinity" : nlohmann::json(time_us / 1000).dump();
  return absl::StrCat("[", written.dump(), ", [", time, ", ", time, ", ", time,
                      "]]");
}

absl::StatusOr<std::string> TuningText(const ResultRow& row,
                                       const std::string& key) {
  RETURN_IF_ERROR(CheckNothingRequired(row));
  if (!nlohmann::json::accept(key))
    return BadInput("the field 'key' is not JSON");
  const v1::Measurement& winner = *row.measurement;
  ASSIGN_OR_RETURN(std::string timings,
                   TimingText(winner.config(), winner.time_us()));
  for (const v1::Candidate& each : winner.candidates()) {
    // The loader would take one that is faster than the winner.
    if (each.outcome() == v1::OUTCOME_OK && each.time_us() < winner.time_us())
      continue;
    ASSIGN_OR_RETURN(
        const std::string timing,
        TimingText(each.config(),
                   each.outcome() == v1::OUTCOME_OK ? each.time_us() : -1));
    absl::StrAppend(&timings, ", ", timing);
  }
  return absl::StrCat("{\"key\": ", key, ", \"configs_timings\": [", timings,
                      "]}");
}

// Empty for a row that did not come from such a file.
std::string TuningPath(const ResultRow& row) {
  const std::string cache = SignatureField(row, "cache");
  if (SignatureField(row, "key").empty()) return "";
  return absl::StrCat(cache, cache.empty() ? "" : "/",
                      KeyParts::Decode(row.key).kernel, kAutotuneEnding);
}

absl::StatusOr<std::vector<BundleFile>> WriteTriton(
    const BundleContent& bundle) {
  std::vector<BundleFile> files;
  const auto slot_of = [](const ResultRow& row) {
    return TuningPath(row).empty() ? "" : absl::StrCat(row.key);
  };
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kTritonFormat, Slots::kAll, slot_of));
  for (const ResultRow* row : winners) {
    const absl::StatusOr<std::string> text =
        TuningText(*row, SignatureField(*row, "key"));
    RETURN_IF_ERROR(AtRow(*row, text.status()));
    files.push_back({.path = TuningPath(*row), .content = *text});
  }
  return files;
}

}  // namespace

const Format kTritonFormat = {"triton", ".json", RecognizesTriton, ReadTriton,
                              WriteTriton};

}  // namespace tunebank
