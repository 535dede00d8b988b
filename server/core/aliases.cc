#include "server/core/aliases.h"

#include <algorithm>
#include <utility>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "server/core/revocation.h"
#include "server/core/winner.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

template <typename Targets>
auto FindTarget(Targets& targets, const v1::Alias& alias) {
  return std::find_if(targets.begin(), targets.end(),
                      [&](const AliasRecord::Target& target) {
                        return target.tuning_hash() == alias.tuning_hash();
                      });
}

// Such an entry is neither moved nor dropped, or the act would be lost.
bool IsOverruled(const KeyRecord& unnamed) {
  return !unnamed.entries().empty() && !(unnamed.entries(0).bans().empty() &&
                                         unnamed.entries(0).pins().empty());
}

// Whether an act on the named entry that an alias stands for keeps stock
// readers from `measurement`.
absl::StatusOr<bool> IsKeptOut(const Reader& reader, const Caller& caller,
                               const AliasRecord::Target& target,
                               const v1::Measurement& measurement) {
  bool kept_out = false;
  RETURN_IF_ERROR(EntryTable::ReadMany(
      reader, caller.name_space, {target.key()},
      [&](size_t /*index*/, const KeyRecord& record) {
        for (const EntryRecord& entry : record.entries()) {
          if (EnvironmentId(entry.environment()) == target.environment_id())
            kept_out = entry.pin() != 0 || IsBanned(entry, measurement);
        }
      }));
  return kept_out;
}

// The winner of `source` becomes that of the entry for `environment`.
void MoveInto(const EntryRecord& source, const Environment& environment,
              KeyRecord& record) {
  const v1::Submission* winner = WinnerOf(source);
  if (winner == nullptr) return;
  const std::string no_file;
  const ResultRow row = {"", &environment, &winner->measurement(), &no_file};
  Submit({&row, 1}, winner->origin(), record.version(),
         FindOrAddEntry(record, environment), [](v1::Verdict) {});
}

}  // namespace

bool IsHexHash(absl::string_view text) {
  return text.size() == 64 && std::all_of(text.begin(), text.end(), [](char c) {
           return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
         });
}

absl::Status CheckAlias(const v1::Alias& alias) {
  if (IsHexHash(alias.file_hash()) && IsHexHash(alias.tuning_hash()))
    return absl::OkStatus();
  return BadInput(
      "an alias is two hashes, each of 64 lower-case hexadecimal digits");
}

absl::StatusOr<std::optional<Aliases::Result>> Aliases::Get(
    const Caller& caller, const v1::Alias& alias) {
  ASSIGN_OR_RETURN(const auto record,
                   table_.Find(caller.name_space, alias.file_hash()));
  const auto target = FindTarget(record->targets(), alias);
  if (target == record->targets().end()) return std::nullopt;
  return ResultOf(caller, alias.file_hash(), *target);
}

absl::Status Aliases::FindUnnamed(const Caller& caller,
                                  const std::string& file_hash,
                                  v1::LookupResponse& response) {
  ASSIGN_OR_RETURN(const auto record,
                   table_.Find(caller.name_space, file_hash));
  for (const AliasRecord::Target& target : record->targets()) {
    if (!target.key().empty() && !target.named_by_trace()) continue;
    ASSIGN_OR_RETURN(std::optional<Result> stored,
                     ResultOf(caller, file_hash, target));
    if (!stored.has_value()) continue;
    v1::LookupResponse::Unnamed& result = *response.add_unnamed();
    result.mutable_alias()->set_file_hash(file_hash);
    result.mutable_alias()->set_tuning_hash(target.tuning_hash());
    result.set_config(std::move(stored->config));
  }
  return absl::OkStatus();
}

absl::Status Aliases::Set(const Caller& caller, const v1::Alias& alias,
                          v1::Measurement measurement, v1::Origin origin) {
  RETURN_IF_ERROR(Canonicalize(measurement));
  if (IsDistorted(measurement)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto record,
                   table_.Find(caller.name_space, alias.file_hash()));
  if (const auto target = FindTarget(record->targets(), alias);
      target != record->targets().end() && !target->key().empty()) {
    ASSIGN_OR_RETURN(const bool kept_out,
                     IsKeptOut(engine_, caller, *target, measurement));
    if (kept_out) return absl::OkStatus();
  }
  origin.set_mode(v1::MODE_REPLACE);
  const Environment nothing_known;
  const std::string no_file;
  return Edit(caller, alias, [&](State& state) {
    const ResultRow row = {state.unnamed_key.encoded(), &nothing_known,
                           &measurement, &no_file};
    state.target.emplace();
    return Submit({&row, 1}, origin, state.unnamed.version(),
                  FindOrAddEntry(state.unnamed, nothing_known),
                  [](v1::Verdict) {});
  });
}

absl::Status Aliases::Name(const Caller& caller, const v1::Alias& alias,
                           const Selector& selector,
                           const std::string& config) {
  return Edit(caller, alias, [&](State& state) {
    const v1::Submission* unnamed = state.unnamed.entries().empty()
                                        ? nullptr
                                        : WinnerOf(state.unnamed.entries(0));
    const bool same_result = unnamed != nullptr &&
                             unnamed->measurement().config() == config &&
                             !IsOverruled(state.unnamed);
    if (state.target.has_value() && !same_result) return false;
    state.target.emplace();
    state.target->set_key(selector.key().encoded());
    state.target->set_environment_id(selector.environment().id());
    if (same_result) state.unnamed.clear_entries();
    return true;
  });
}

absl::StatusOr<std::vector<Selector>> Aliases::NameByTrace(
    const Caller& caller, const std::string& file_hash, Namer name) {
  ASSIGN_OR_RETURN(const auto record,
                   table_.Find(caller.name_space, file_hash));
  std::vector<Selector> named;
  for (const AliasRecord::Target& target : record->targets()) {
    v1::Alias alias;
    alias.set_file_hash(file_hash);
    alias.set_tuning_hash(target.tuning_hash());
    ASSIGN_OR_RETURN(const Selector selector, name(alias));
    bool is_named = target.key() == selector.key().encoded();
    const auto move = [&](State& state) {
      is_named = state.target.has_value() && state.target->key().empty() &&
                 !state.unnamed.entries().empty() &&
                 !IsOverruled(state.unnamed);
      if (!is_named) return false;
      state.target->set_key(selector.key().encoded());
      state.target->set_environment_id(selector.environment().id());
      state.target->set_named_by_trace(true);
      state.moved = state.unnamed.entries(0);
      state.unnamed.clear_entries();
      return true;
    };
    if (target.key().empty())
      RETURN_IF_ERROR(Edit(caller, alias, move, &selector));
    if (is_named) named.push_back(selector);
  }
  return named;
}

absl::StatusOr<bool> Aliases::Delete(const Caller& caller,
                                     const v1::Alias& alias) {
  bool existed = false;
  RETURN_IF_ERROR(Edit(caller, alias, [&](State& state) {
    auto& entries = *state.unnamed.mutable_entries();
    if (!entries.empty() && entries[0].pin() != 0) return existed = false;
    existed = std::exchange(state.target, std::nullopt).has_value();
    if (!entries.empty() && !KeepOnlyBans(entries[0])) entries.Clear();
    return existed;
  }));
  return existed;
}

absl::Status Aliases::Edit(const Caller& caller, const v1::Alias& alias,
                           absl::FunctionRef<bool(State&)> edit,
                           const Selector* destination) {
  const Key key = Key::Unnamed(alias.file_hash(), alias.tuning_hash());
  std::vector<absl::string_view> keys = {key.encoded()};
  if (destination != nullptr) keys.emplace_back(destination->key().encoded());
  const EntryTable::Update entry(entries_, caller.name_space, keys);
  const AliasTable::Update aliases(table_, caller.name_space,
                                   alias.file_hash());
  const auto decide = [&](const Reader& reader, Batch& batch) {
    ASSIGN_OR_RETURN(AliasRecord record, aliases.Read(reader));
    auto& targets = *record.mutable_targets();
    std::optional<EntryRecord> moved;
    const auto edit_both = [&](size_t index, KeyRecord& stored) {
      if (index == 1) {
        if (moved.has_value())
          MoveInto(*moved, destination->environment(), stored);
        return moved.has_value();
      }
      State state = {std::nullopt, key, stored, moved};
      if (const auto old = FindTarget(targets, alias); old != targets.end()) {
        state.target = *old;
        targets.erase(old);
      }
      if (!edit(state)) return false;
      if (state.target.has_value()) {
        state.target->set_tuning_hash(alias.tuning_hash());
        *targets.Add() = *std::move(state.target);
      }
      aliases.Write(record, batch);
      return true;
    };
    RETURN_IF_ERROR(entry.Apply(reader, edit_both, batch));
    return targets.size() <= limits::kAliasesPerFile
               ? absl::OkStatus()
               : BadInput("a kernel's file may have ", limits::kAliasesPerFile,
                          " aliases at most");
  };
  std::vector<absl::string_view> guarded = entry.guarded();
  guarded.push_back(aliases.guarded());
  return engine_.Transact(guarded, decide);
}

absl::StatusOr<std::optional<Aliases::Result>> Aliases::ResultOf(
    const Caller& caller, absl::string_view file_hash,
    const AliasRecord::Target& target) {
  const std::string key =
      target.key().empty()
          ? Key::Unnamed(file_hash, target.tuning_hash()).encoded()
          : target.key();
  std::optional<Result> result;
  RETURN_IF_ERROR(entries_.FindWinners(
      caller.name_space, {key},
      [&](size_t /*index*/, absl::Span<const Offer> winners) {
        for (const Offer& winner : winners) {
          if (!winner.config.empty() &&
              winner.environment->id() == target.environment_id()) {
            result = {key, std::string(winner.config), winner.tuning_seconds};
          }
        }
      }));
  return result;
}

}  // namespace tunebank
