// The plan of a pin.

#include "absl/strings/str_cat.h"
#include "proto/entry_filter.h"
#include "proto/measurement.h"
#include "proto/selector.h"
#include "server/core/act_plans.h"
#include "server/core/stock_cache.h"
#include "storage/winner.h"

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

absl::Status AddPin(uint64_t act, v1::Submission pin, EntryRecord& entry) {
  constexpr int kMostPins = 8;
  const std::string config = pin.measurement().config();
  if (HasFailed(entry, config))
    return absl::FailedPreconditionError(
        "that config has failed here, so it cannot be pinned");
  if (IsRevoked(entry, config))
    return absl::FailedPreconditionError(
        "that config is revoked here; undo the revocation first");
  // What is known of it: as the best offer, else from its latest.
  const v1::Submission* best = BestOffer(entry);
  for (const v1::Submission& each : entry.offers()) {
    if (each.measurement().config() != config || !each.revoked_by().empty() ||
        IsDistorted(each.measurement()))
      continue;
    pin = each;
    if (&each == best) break;
  }
  pin.set_pinned_by(act);
  if (entry.pins_size() == kMostPins)
    entry.mutable_pins()->erase(entry.pins().begin());
  *entry.add_pins() = std::move(pin);
  return absl::OkStatus();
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
    pinned.mutable_origin()->set_last_act(context.act);
    RETURN_IF_ERROR(Canonicalize(*pinned.mutable_measurement()));
    if (pin.key().producer() == "inductor")
      RETURN_IF_ERROR(CheckInductorConfig(pin.config()));
  }
  ASSIGN_OR_RETURN(
      const Revocations revocations,
      Revocations::Read(context.engine, context.caller.name_space));
  ActPlan plan = {.keys = {selector.key().encoded()}};
  plan.edit = [=, id = context.act](const KeyParts& key,
                                    KeyRecord& stored) -> absl::StatusOr<int> {
    EntryRecord& entry = FindOrAddEntry(stored, environment);
    Resolve(revocations, key, entry);
    RETURN_IF_ERROR(AddPin(id, pinned, entry));
    return 1;
  };
  return plan;
}

}  // namespace tunebank
