#include "server/core/acts.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/core/act_plans.h"
#include "server/core/pager.h"
#include "storage/act_table.h"
#include "storage/upload.h"
#include "util/errors.h"
#include "util/hash.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kShownChanges = 100;
constexpr size_t kShownConfigBytes = 16 * limits::kKiB;

// By environment id. Only the config and the time of each winner are kept.
std::map<std::string, v1::WinnerChange> WinnersOf(const KeyRecord& record) {
  std::map<std::string, v1::WinnerChange> winners;
  for (const EntryRecord& entry : record.entries()) {
    const v1::Submission* winner = WinnerOf(entry);
    if (winner == nullptr) continue;
    v1::WinnerChange& change = winners[EnvironmentId(entry.environment())];
    *change.mutable_environment() = entry.environment();
    change.mutable_before()->set_config(winner->measurement().config());
    change.mutable_before()->set_time_us(winner->measurement().time_us());
  }
  return winners;
}

// What an act did to one key.
struct KeyEffect {
  absl::StatusOr<int> entries = 0;
  std::vector<v1::WinnerChange> changes;
};

KeyEffect EditKey(const ActPlan& plan, uint64_t act, const KeyParts& key,
                  KeyRecord& record) {
  std::map<std::string, v1::WinnerChange> changes = WinnersOf(record);
  KeyEffect effect = {plan.edit(act, key, record)};
  for (auto& [id, now] : WinnersOf(record)) {
    *changes[id].mutable_environment() = now.environment();
    *changes[id].mutable_after() = now.before();
  }
  for (auto& [id, change] : changes) {
    if (change.before().config() == change.after().config()) continue;
    key.ToProto(*change.mutable_key());
    effect.changes.push_back(std::move(change));
  }
  return effect;
}

bool IsWithdrawal(const v1::Act& act) {
  return act.has_revocation() || act.has_rollback();
}

// The transaction that carries out one plan.
class ActCommit {
 public:
  ActCommit(EntryTable& entries, const Caller& caller, const ActPlan& plan)
      : plan_(plan),
        table_(caller.name_space),
        update_(entries, caller.name_space,
                std::vector<absl::string_view>(plan.keys.begin(),
                                               plan.keys.end())) {}

  absl::StatusOr<v1::PerformActResponse> Run(
      Engine& engine, const v1::PerformActRequest& request,
      const v1::Act& act) {
    if (request.dry_run()) {
      Batch discarded;
      return Decide(act, "", *engine.NewSnapshot(), discarded);
    }
    std::vector<absl::string_view> guarded = update_.guarded();
    guarded.push_back(table_.guarded());
    if (plan_.bundle.has_value()) guarded.push_back(plan_.bundle->guarded());
    v1::PerformActResponse response;
    RETURN_IF_ERROR(
        engine.Transact(guarded, [&](const Reader& reader, Batch& batch) {
          ASSIGN_OR_RETURN(response,
                           Decide(act, request.request_id(), reader, batch));
          return absl::OkStatus();
        }));
    return response;
  }

  bool changed_inductor() const { return changed_inductor_; }

 private:
  absl::StatusOr<v1::PerformActResponse> Decide(const v1::Act& asked,
                                                const std::string& request_id,
                                                const Reader& reader,
                                                Batch& batch) {
    ASSIGN_OR_RETURN(const auto receipt, table_.GetReceipt(reader, request_id));
    if (receipt.has_value()) return *receipt;
    ASSIGN_OR_RETURN(ActState state, table_.GetState(reader));
    state.set_last_id(state.last_id() + 1);
    v1::PerformActResponse response;
    v1::Act& act = *response.mutable_act() = asked;
    act.set_id(state.last_id());
    if (IsWithdrawal(act))
      state.set_standing_revocations(state.standing_revocations() + 1);
    if (act.has_undo()) RETURN_IF_ERROR(MarkUndone(act, reader, state, batch));

    RETURN_IF_ERROR(EditKeys(reader, batch, response));
    RETURN_IF_ERROR(plan_.finish(act.id(), reader, batch));
    table_.PutState(state, batch);
    table_.Put(act, batch);
    if (!request_id.empty()) table_.PutReceipt(request_id, response, batch);
    return response;
  }

  absl::Status MarkUndone(const v1::Act& undo, const Reader& reader,
                          ActState& state, Batch& batch) const {
    ASSIGN_OR_RETURN(v1::Act undone, table_.Get(reader, undo.undo()));
    if (undone.undone_by() != 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("act ", undone.id(), " has been undone already, by act ",
                       undone.undone_by()));
    }
    undone.set_undone_by(undo.id());
    table_.Put(undone, batch);
    if (IsWithdrawal(undone))
      state.set_standing_revocations(state.standing_revocations() - 1);
    return absl::OkStatus();
  }

  absl::Status EditKeys(const Reader& reader, Batch& batch,
                        v1::PerformActResponse& response) {
    v1::Act& act = *response.mutable_act();
    std::vector<KeyEffect> effects(plan_.keys.size());
    RETURN_IF_ERROR(update_.Apply(
        reader,
        [&](size_t i, KeyRecord& record) {
          effects[i] =
              EditKey(plan_, act.id(), KeyParts::Decode(plan_.keys[i]), record);
          return effects[i].entries.value_or(0) != 0;
        },
        batch));
    Digest digest;
    for (KeyEffect& effect : effects) {
      RETURN_IF_ERROR(effect.entries.status());
      act.set_entries(act.entries() + *effect.entries);
      act.set_winners_changed(act.winners_changed() + effect.changes.size());
      for (v1::WinnerChange& change : effect.changes) {
        digest.Add(change.SerializeAsString());
        changed_inductor_ |= change.key().producer() == "inductor";
        if (response.changes_size() < kShownChanges &&
            change.ByteSizeLong() <= kShownConfigBytes)
          *response.add_changes() = std::move(change);
      }
    }
    response.set_changes_digest(digest.Hex());
    return absl::OkStatus();
  }

  const ActPlan& plan_;
  const ActTable table_;
  const EntryTable::Update update_;
  bool changed_inductor_ = false;
};

// With only what a client may say.
absl::StatusOr<v1::Act> CheckedAct(const v1::PerformActRequest& request) {
  v1::Act act = request.act();
  RETURN_IF_ERROR(
      CheckLine("the request's id", request.request_id(), limits::kNameBytes));
  RETURN_IF_ERROR(CheckLine("writer", act.writer(), limits::kLabelBytes));
  RETURN_IF_ERROR(CheckLine("the reason", act.reason(), limits::kLabelBytes));
  if (act.ByteSizeLong() > limits::kMeasurementBytes)
    return BadInput("the act is too large");
  if (act.revocation().filter().finding() != v1::FINDING_NONE ||
      act.deletion().entries().finding() != v1::FINDING_NONE) {
    return BadInput("an act cannot select entries by finding");
  }
  act.clear_entries();
  act.clear_winners_changed();
  act.clear_undone_by();
  act.set_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  return act;
}

}  // namespace

absl::StatusOr<v1::PerformActResponse> Acts::Perform(
    const Caller& caller, const v1::PerformActRequest& request) {
  RETURN_IF_ERROR(caller.Check(v1::ROLE_ADMIN));
  ASSIGN_OR_RETURN(v1::Act act, CheckedAct(request));
  act.set_writer(caller.Signed(act.writer()));
  // A repeat could not be planned: what it touched may be gone.
  ASSIGN_OR_RETURN(
      const auto receipt,
      ActTable(caller.name_space).GetReceipt(engine_, request.request_id()));
  if (receipt.has_value()) {
    // The first try may have ended before this.
    RETURN_IF_ERROR(stock_.DropCopiesOfResults(caller));
    return *receipt;
  }

  const ActContext context = {engine_, entries_, live_traces_, caller,
                              request.allow_many() || request.dry_run()};
  ASSIGN_OR_RETURN(const ActPlan plan, PlanAct(context, act));
  std::optional<ActCommit> commit(std::in_place, entries_, caller, plan);
  ASSIGN_OR_RETURN(v1::PerformActResponse response,
                   commit->Run(engine_, request, act));
  const bool changed_inductor = commit->changed_inductor();
  // Only now do the caches forget, and stop handing out what to copy anew.
  commit.reset();
  if (request.dry_run()) {
    response.mutable_act()->clear_id();
    return response;
  }
  if (changed_inductor) RETURN_IF_ERROR(stock_.DropCopiesOfResults(caller));
  // If this fails, the chunks go at the next tidying.
  if (act.has_deletion())
    DeleteExpiredUploads(engine_, absl::Now()).IgnoreError();
  return response;
}

absl::StatusOr<v1::Act> Acts::Get(const Caller& caller, uint64_t id) const {
  return ActTable(caller.name_space).Get(engine_, id);
}

absl::StatusOr<v1::ListActsResponse> Acts::List(
    const Caller& caller, const v1::ListActsRequest& request) const {
  ASSIGN_OR_RETURN(Pager pager, Pager::Create(request.page(), "acts"));
  v1::ListActsResponse response;
  RETURN_IF_ERROR(
      ActTable(caller.name_space)
          .Scan(engine_, pager.after(), pager.Into(*response.mutable_acts())));
  response.set_next_page_token(pager.NextToken());
  return response;
}

}  // namespace tunebank
