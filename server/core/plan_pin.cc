// The plan of a pin.

#include "absl/strings/str_cat.h"
#include "proto/measurement.h"
#include "proto/selector.h"
#include "server/core/act_plans.h"
#include "server/core/entry_filter.h"
#include "server/core/revocation.h"
#include "server/core/winner.h"

namespace tunebank {
namespace {

// The environment of the entry that a pin means.
absl::StatusOr<Environment> EnvironmentToPin(const Selector& selector,
                                             const KeyRecord& record) {
  v1::EntryFilter stated;
  stated.set_device(selector.environment().proto().device());
  stated.set_compute_units(selector.environment().proto().compute_units());
  *stated.mutable_facts() = selector.environment().proto().facts();
  ASSIGN_OR_RETURN(const EntryFilter filter, EntryFilter::Create(stated));
  std::vector<Environment> fitting;
  for (const EntryRecord& entry : record.entries()) {
    if (EnvironmentId(entry.environment()) == selector.environment().id())
      return selector.environment();
    if (filter.Matches(selector.key().parts(), entry.environment()))
      fitting.push_back(Environment::FromCanonical(entry.environment()));
  }
  if (fitting.size() < 2)
    return fitting.empty() ? selector.environment() : fitting[0];
  return absl::FailedPreconditionError(
      absl::StrCat("that fits ", fitting.size(), " entries, such as [",
                   Describe(fitting[0].proto()), "] and [",
                   Describe(fitting[1].proto()), "]; state more facts"));
}

}  // namespace

absl::StatusOr<ActPlan> PlanPin(const ActContext& context, v1::Act& act) {
  v1::Pin& pin = *act.mutable_pin();
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create(KeyParts::Of(pin.key()), pin.environment()));
  ASSIGN_OR_RETURN(const KeyRecord record,
                   EntryTable::Read(context.engine, context.caller.name_space,
                                    selector.key()));
  ASSIGN_OR_RETURN(const Environment environment,
                   EnvironmentToPin(selector, record));
  selector.key().parts().ToProto(*pin.mutable_key());
  *pin.mutable_environment() = environment.proto();
  if (pin.config().empty())
    pin.set_config(
        AnswerFrom(KeyOffers(record).offers(), environment, Fallback::kRefuse)
            .config());
  if (pin.config().empty())
    return absl::NotFoundError("there is no winner to pin; give a config");
  v1::Measurement measurement;
  measurement.set_config(pin.config());
  RETURN_IF_ERROR(Canonicalize(measurement));

  v1::Origin origin;
  origin.set_writer(act.writer());
  origin.set_unix_seconds(act.unix_seconds());
  ActPlan plan = {.keys = {selector.key().encoded()}};
  plan.edit = [=, config = pin.config()](
                  uint64_t id, const KeyParts& /*key*/,
                  KeyRecord& stored) -> absl::StatusOr<int> {
    RETURN_IF_ERROR(
        PinConfig(id, config, origin, FindOrAddEntry(stored, environment)));
    return 1;
  };
  return plan;
}

}  // namespace tunebank
