#include "proto/measurement.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "absl/strings/match.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/hash.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// For a Measurement or a Candidate.
template <typename Trial>
absl::Status CanonicalizeTrial(Trial& trial) {
  if (trial.config().empty()) return BadInput("the config is empty");
  if (!v1::Outcome_IsValid(trial.outcome())) {
    return BadInput("outcome ", static_cast<int>(trial.outcome()),
                    " is unknown");
  }
  if (!trial.reason().empty() && !IsUtf8(trial.reason())) {
    return BadInput("the reason is not UTF-8");
  }
  if (!std::isfinite(trial.time_us()) || trial.time_us() <= 0) {
    trial.set_time_us(0);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Canonicalize(v1::Measurement& measurement) {
  RETURN_IF_ERROR(CanonicalizeTrial(measurement));
  for (v1::Candidate& candidate : *measurement.mutable_candidates()) {
    RETURN_IF_ERROR(At("a candidate", CanonicalizeTrial(candidate)));
  }
  if (!IsUtf8(measurement.notes())) return BadInput("the notes are not UTF-8");
  RETURN_IF_ERROR(CheckLine("distorted_by", measurement.distorted_by(),
                            limits::kLabelBytes));
  if (!std::isfinite(measurement.tuning_seconds()) ||
      measurement.tuning_seconds() < 0) {
    measurement.set_tuning_seconds(0);
  }
  if (const size_t size = measurement.ByteSizeLong();
      size > limits::kMeasurementBytes) {
    return BadInput("the config and its candidates take ", size,
                    " bytes; the limit is ",
                    FormatBytes(limits::kMeasurementBytes));
  }
  return absl::OkStatus();
}

uint64_t ConfigHash(absl::string_view config) {
  constexpr char kCost[] = "time_taken_ms";
  constexpr size_t kLongestInductorConfig = 4096;
  if (config.size() > kLongestInductorConfig ||
      !absl::StrContains(config, kCost))
    return StableHash(config);
  nlohmann::json fields = nlohmann::json::parse(
      config.begin(), config.end(), nullptr, /*allow_exceptions=*/false);
  if (!fields.is_object()) return StableHash(config);
  fields.erase(kCost);
  return StableHash(fields.dump());
}

bool SameResult(const v1::Measurement& a, const v1::Measurement& b) {
  return a.time_us() == b.time_us() && a.outcome() == b.outcome() &&
         a.config() == b.config() && IsDistorted(a) == IsDistorted(b);
}

bool RanksBefore(const v1::Measurement& a, const v1::Measurement& b) {
  const auto rank = [](const v1::Measurement& m) {
    return std::tuple<bool, bool, double, const std::string&>(
        IsDistorted(m), m.time_us() == 0, m.time_us(), m.config());
  };
  return rank(a) < rank(b);
}

void ForEachFailedConfig(const v1::Measurement& measurement,
                         absl::FunctionRef<void(absl::string_view)> visit) {
  if (measurement.outcome() != v1::OUTCOME_OK) visit(measurement.config());
  for (const v1::Candidate& candidate : measurement.candidates()) {
    if (candidate.outcome() != v1::OUTCOME_OK) visit(candidate.config());
  }
}

}  // namespace tunebank
