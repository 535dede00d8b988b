#include "server/core/acts.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/core/act_plans.h"
#include "server/core/offers.h"
#include "server/core/pager.h"
#include "storage/act_table.h"
#include "storage/upload.h"
#include "storage/winner.h"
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

KeyEffect EditKey(const ActPlan& plan, absl::string_view encoded_key,
                  const Resolver& resolve, KeyRecord& record) {
  const KeyParts& key = resolve.key;
  std::map<std::string, v1::WinnerChange> changes = WinnersOf(record);
  KeyEffect effect;
  if (std::binary_search(plan.keys.begin(), plan.keys.end(), encoded_key))
    effect.entries = plan.edit(key, record);
  if (!effect.entries.ok()) return effect;
  int offers_changed = 0;
  for (const std::unique_ptr<VersionChange>& change : plan.version_changes) {
    const std::vector<absl::string_view>& keys = change->keys();
    const auto found = std::lower_bound(keys.begin(), keys.end(), encoded_key);
    if (found != keys.end() && *found == encoded_key)
      offers_changed += change->Apply(found - keys.begin(), resolve, record);
  }
  effect.entries = std::max(*effect.entries, offers_changed);
  DropEmptyEntries(record);
  for (EntryRecord& entry : *record.mutable_entries()) resolve(entry);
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

absl::Status MarkUndone(const ActContext& context, uint64_t id, ActState& state,
                        Batch& batch) {
  const ActTable table(context.caller.name_space);
  ASSIGN_OR_RETURN(v1::Act undone, table.Get(context.engine, id));
  if (undone.undone_by() != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "act ", id, " has been undone already, by act ", undone.undone_by()));
  }
  undone.set_undone_by(context.act);
  table.Put(undone, batch);
  if (IsWithdrawal(undone))
    state.set_standing_revocations(state.standing_revocations() - 1);
  return absl::OkStatus();
}

// Carries out one act.
class ActCommit : public Step {
 public:
  ActCommit(EntryTable& entries, const Caller& caller,
            const v1::PerformActRequest& request,
            v1::PerformActResponse& response)
      : entries_(entries),
        request_(request),
        response_(response),
        table_(caller.name_space) {}

  ~ActCommit() override {
    // A rule also covers what was written since the plan listed its keys.
    if (plan_.rules.has_value() && !request_.dry_run())
      entries_.ForgetWinners();
  }

  absl::Status Plan(const ActContext& context, const v1::Act& asked,
                    StockCache& stock, ActState& state) {
    act_ = asked;
    act_.set_id(context.act);
    state.set_last_id(context.act);
    ASSIGN_OR_RETURN(plan_, PlanAct(context, act_));
    if (IsWithdrawal(act_))
      state.set_standing_revocations(state.standing_revocations() + 1);
    if (act_.has_undo())
      RETURN_IF_ERROR(MarkUndone(context, act_.undo(), state, plan_.records));
    if (plan_.rules.has_value()) {
      table_.PutRules(*plan_.rules, state, plan_.records);
      ASSIGN_OR_RETURN(new_revocations_,
                       Revocations::Create(*plan_.rules, context.act));
    }

    keys_.assign(plan_.keys.begin(), plan_.keys.end());
    for (const auto& change : plan_.version_changes)
      keys_.insert(keys_.end(), change->keys().begin(), change->keys().end());
    std::sort(keys_.begin(), keys_.end());
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
    update_.emplace(entries_, context.caller.name_space, keys_);
    if (std::any_of(keys_.begin(), keys_.end(), [](absl::string_view key) {
          return KeyParts::Decode(key).producer == "inductor";
        })) {
      ASSIGN_OR_RETURN(drop_copies_, stock.PrepareToDropCopies(context.caller));
    }
    return absl::OkStatus();
  }

  std::vector<absl::string_view> Guarded() const override {
    std::vector<absl::string_view> guarded = update_->guarded();
    if (drop_copies_ != nullptr) {
      for (const absl::string_view key : drop_copies_->Guarded())
        guarded.push_back(key);
    }
    return guarded;
  }

  absl::Status Decide(const Reader& reader, Batch& batch) override {
    std::vector<KeyEffect> effects(keys_.size());
    RETURN_IF_ERROR(update_->Apply(
        reader,
        [&](size_t i, KeyRecord& record, const Resolver& old) {
          const Resolver resolve = {new_revocations_.has_value()
                                        ? *new_revocations_
                                        : old.revocations,
                                    old.key};
          effects[i] = EditKey(plan_, keys_[i], resolve, record);
          return effects[i].entries.value_or(0) != 0;
        },
        batch));
    ASSIGN_OR_RETURN(const bool changed_inductor, Report(effects));
    if (changed_inductor) RETURN_IF_ERROR(drop_copies_->Decide(reader, batch));
    for (const auto& change : plan_.version_changes) change->Finish(batch);
    batch.Append(plan_.records);
    if (plan_.finish != nullptr) RETURN_IF_ERROR(plan_.finish(reader, batch));
    table_.Put(response_.act(), batch);
    if (!request_.request_id().empty())
      table_.PutReceipt(request_.request_id(), response_, batch);
    return absl::OkStatus();
  }

 private:
  // Returns whether a winner of Inductor's has changed.
  absl::StatusOr<bool> Report(std::vector<KeyEffect>& effects) {
    response_.Clear();
    v1::Act& act = *response_.mutable_act() = act_;
    bool changed_inductor = false;
    Digest digest;
    for (KeyEffect& effect : effects) {
      RETURN_IF_ERROR(effect.entries.status());
      act.set_entries(act.entries() + *effect.entries);
      act.set_winners_changed(act.winners_changed() + effect.changes.size());
      for (v1::WinnerChange& change : effect.changes) {
        digest.Add(change.SerializeAsString());
        changed_inductor |= change.key().producer() == "inductor";
        if (response_.changes_size() < kShownChanges &&
            change.ByteSizeLong() <= kShownConfigBytes)
          *response_.add_changes() = std::move(change);
      }
    }
    response_.set_changes_digest(digest.Hex());
    return changed_inductor;
  }

  EntryTable& entries_;
  const v1::PerformActRequest& request_;
  v1::PerformActResponse& response_;
  const ActTable table_;
  v1::Act act_;
  ActPlan plan_;
  std::optional<Revocations> new_revocations_;
  std::vector<absl::string_view> keys_;
  std::optional<EntryTable::Update> update_;
  std::unique_ptr<Step> drop_copies_;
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
  RETURN_IF_ERROR(caller.Check(request.act().has_tagging() ? v1::ROLE_WRITE
                                                           : v1::ROLE_ADMIN));
  ASSIGN_OR_RETURN(v1::Act act, CheckedAct(request));
  act.set_writer(caller.Signed(act.writer()));
  v1::PerformActResponse response;
  RETURN_IF_ERROR(sequencer_.Commit(
      caller.name_space, request.dry_run(),
      [&](ActState& state) -> absl::StatusOr<std::unique_ptr<Step>> {
        ASSIGN_OR_RETURN(const auto receipt,
                         ActTable(caller.name_space)
                             .GetReceipt(engine_, request.request_id()));
        if (receipt.has_value()) {
          response = *receipt;
          return nullptr;
        }
        const ActContext context = {engine_,
                                    entries_,
                                    live_traces_,
                                    caller,
                                    request.allow_many() || request.dry_run(),
                                    state.last_id() + 1};
        auto commit =
            std::make_unique<ActCommit>(entries_, caller, request, response);
        RETURN_IF_ERROR(commit->Plan(context, act, stock_, state));
        return commit;
      }));
  if (request.dry_run()) {
    response.mutable_act()->clear_id();
    return response;
  }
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
