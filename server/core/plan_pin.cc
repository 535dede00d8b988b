// The plan of a pin.

#include "absl/strings/str_cat.h"
#include "proto/measurement.h"
#include "proto/selector.h"
#include "server/core/act_plans.h"
#include "server/core/entry_filter.h"
#include "server/core/revocation.h"
#include "server/core/stock_cache.h"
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

absl::StatusOr<v1::Submission> ServedWinner(const KeyRecord& record,
                                            const Environment& environment) {
  const KeyOffers stored(record);
  v1::Answer answer;
  const Offer* hit =
      Match(stored.offers(), environment, Fallback::kRefuse, answer);
  if (hit == nullptr)
    return absl::NotFoundError("there is no winner to pin; give a config");
  return *WinnerOf(
      record.entries(static_cast<int>(hit - stored.offers().data())));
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
  v1::Submission pinned;
  if (pin.config().empty()) {
    // With its origin, so that a revocation of that reaches the pin.
    ASSIGN_OR_RETURN(pinned, ServedWinner(record, environment));
    pin.set_config(pinned.measurement().config());
  } else {
    pinned.mutable_measurement()->set_config(pin.config());
    pinned.mutable_origin()->set_writer(act.writer());
    pinned.mutable_origin()->set_unix_seconds(act.unix_seconds());
    RETURN_IF_ERROR(Canonicalize(*pinned.mutable_measurement()));
    if (pin.key().producer() == "inductor")
      RETURN_IF_ERROR(CheckInductorConfig(pin.config()));
  }
  ActPlan plan = {.keys = {selector.key().encoded()}};
  plan.edit = [=](uint64_t id, const KeyParts& /*key*/,
                  KeyRecord& stored) -> absl::StatusOr<int> {
    RETURN_IF_ERROR(PinConfig(id, pinned, FindOrAddEntry(stored, environment)));
    return 1;
  };
  return plan;
}

}  // namespace tunebank
