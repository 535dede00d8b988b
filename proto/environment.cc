#include "proto/environment.h"

#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "proto/arch.h"
#include "proto/device.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

using FactsByName = std::map<std::string, v1::Fact>;

absl::Status MergeFact(absl::string_view written_name,
                       absl::string_view written_value, bool required,
                       FactsByName& facts) {
  const std::string name =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(written_name));
  const std::string value(absl::StripAsciiWhitespace(written_value));
  RETURN_IF_ERROR(CheckName("toolchain name", name));
  RETURN_IF_ERROR(CheckLine(name, value, limits::kLabelBytes));
  if (name == "device" || name == "units") {
    return BadInput(Quoted(name), " is not a toolchain; it has its own field");
  }
  if (value.empty()) return BadInput(Quoted(name), " has no value");
  v1::Fact& fact = facts[name];
  if (!fact.value().empty() && fact.value() != value) {
    return BadInput(Quoted(name), " is both ", Quoted(fact.value()), " and ",
                    Quoted(value));
  }
  fact.set_name(name);
  fact.set_value(value);
  fact.set_required(fact.required() || required);
  return absl::OkStatus();
}

}  // namespace

Environment::Environment() {
  static const State* const kNothingStated = new State();
  // Owns nothing, so copies do not contend for a count.
  state_ = {std::shared_ptr<const State>(), kNothingStated};
}

absl::StatusOr<Environment> Environment::Create(const v1::Environment& stated,
                                                absl::string_view arch) {
  RETURN_IF_ERROR(CheckLine("device", stated.device(), limits::kLabelBytes));
  ASSIGN_OR_RETURN(const Target target, ParseTarget(arch));
  FactsByName facts;
  for (const auto& [name, value] : target.facts) {
    RETURN_IF_ERROR(MergeFact(name, value, /*required=*/false, facts));
  }
  for (const v1::Fact& fact : stated.facts()) {
    RETURN_IF_ERROR(
        MergeFact(fact.name(), fact.value(), fact.required(), facts));
    if (facts.size() > limits::kFacts) {
      return BadInput("an environment may state ", limits::kFacts,
                      " facts at most");
    }
  }
  v1::Environment canonical;
  canonical.set_device(CanonicalDeviceName(stated.device()));
  canonical.set_compute_units(stated.compute_units());
  for (auto& [name, fact] : facts) *canonical.add_facts() = std::move(fact);
  return FromCanonical(canonical);
}

Environment Environment::FromCanonical(const v1::Environment& canonical) {
  std::string id = EnvironmentId(canonical);
  if (id.empty()) return {};
  uint32_t units = canonical.compute_units();
  if (units == 0) {
    units = FindDevice(canonical.device()).value_or(DeviceInfo()).compute_units;
  }
  return Environment(
      std::make_shared<const State>(State{canonical, std::move(id), units}));
}

size_t Environment::EstimatedBytes() const {
  if (id().empty()) return 0;
  return sizeof(State) + 2 * id().size() +
         proto().facts_size() * (sizeof(v1::Fact) + 2 * sizeof(std::string));
}

std::string EnvironmentId(const v1::Environment& canonical) {
  std::string id = canonical.device();
  if (canonical.compute_units() != 0) {
    absl::StrAppend(&id, "\n", canonical.compute_units());
  }
  for (const v1::Fact& fact : canonical.facts()) {
    absl::StrAppend(&id, "\n", fact.name(), "=", fact.value());
  }
  return id;
}

bool AddRequirements(const v1::Environment& source, v1::Environment& target) {
  bool changed = false;
  for (int i = 0; i < source.facts_size(); ++i) {
    if (source.facts(i).required() && !target.facts(i).required()) {
      target.mutable_facts(i)->set_required(true);
      changed = true;
    }
  }
  return changed;
}

void AddFact(absl::string_view name, absl::string_view value, bool required,
             v1::Environment& environment) {
  v1::Fact& fact = *environment.add_facts();
  fact.set_name(std::string(name));
  fact.set_value(std::string(value));
  fact.set_required(required);
}

absl::string_view FactValue(const v1::Environment& environment,
                            absl::string_view name) {
  for (const v1::Fact& fact : environment.facts()) {
    if (fact.name() == name) return fact.value();
  }
  return {};
}

std::string Describe(const v1::Environment& environment) {
  std::vector<std::string> parts;
  if (!environment.device().empty()) parts.push_back(environment.device());
  if (environment.compute_units() != 0) {
    parts.push_back(FormatCount(environment.compute_units(), "unit"));
  }
  for (const v1::Fact& fact : environment.facts()) {
    parts.push_back(absl::StrCat(fact.name(), "=", fact.value(),
                                 fact.required() ? " (required)" : ""));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace tunebank
