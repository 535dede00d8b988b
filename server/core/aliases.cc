#include "server/core/aliases.h"

#include <algorithm>
#include <utility>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "server/core/offers.h"
#include "storage/winner.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

using AliasTargets = google::protobuf::RepeatedPtrField<AliasRecord::Target>;

AliasTargets::const_iterator FindTarget(const AliasTargets& targets,
                                        const v1::Alias& alias) {
  return std::find_if(targets.begin(), targets.end(),
                      [&](const AliasRecord::Target& target) {
                        return target.tuning_hash() == alias.tuning_hash();
                      });
}

std::optional<AliasRecord::Target> TakeTarget(AliasTargets& targets,
                                              const v1::Alias& alias) {
  const auto found = FindTarget(targets, alias);
  if (found == targets.cend()) return std::nullopt;
  AliasRecord::Target taken = *found;
  targets.erase(found);
  return taken;
}

v1::Alias AliasOf(const std::string& file_hash,
                  const AliasRecord::Target& target) {
  v1::Alias alias;
  alias.set_file_hash(file_hash);
  alias.set_tuning_hash(target.tuning_hash());
  return alias;
}

// The encoded key of the entry that an alias stands for.
std::string KeyOf(const v1::Alias& alias, const AliasRecord::Target& target) {
  return target.key().empty()
             ? Key::Unnamed(alias.file_hash(), alias.tuning_hash()).encoded()
             : target.key();
}

// Null if the record has no entry for the target's environment.
const EntryRecord* EntryOf(const KeyRecord& record,
                           const AliasRecord::Target& target) {
  for (const EntryRecord& entry : record.entries()) {
    if (EnvironmentId(entry.environment()) == target.environment_id())
      return &entry;
  }
  return nullptr;
}

// The default one, with no config, if there is no winner.
const v1::Measurement& ResultOf(const KeyRecord& record,
                                const AliasRecord::Target& target) {
  const EntryRecord* entry = EntryOf(record, target);
  const v1::Submission* winner = entry == nullptr ? nullptr : WinnerOf(*entry);
  return winner == nullptr ? v1::Measurement::default_instance()
                           : winner->measurement();
}

bool HasResults(const KeyRecord& unnamed) {
  return !unnamed.entries().empty() && !(unnamed.entries(0).offers().empty() &&
                                         unnamed.entries(0).pins().empty());
}

// Such an entry is neither moved nor dropped, or the act would be lost.
bool IsOverruled(const KeyRecord& unnamed) {
  return !unnamed.entries().empty() &&
         !(unnamed.entries(0).revocations().empty() &&
           unnamed.entries(0).pins().empty());
}

// The named entry that `targets` give for an alias, if it exists.
absl::StatusOr<std::optional<EntryRecord>> ReadNamedEntry(
    const Reader& reader, const Caller& caller, const AliasTargets& targets,
    const v1::Alias& alias) {
  std::optional<EntryRecord> named;
  const auto target = FindTarget(targets, alias);
  if (target == targets.end() || target->key().empty()) return named;
  RETURN_IF_ERROR(EntryTable::ReadMany(
      reader, caller.name_space, {target->key()},
      [&](size_t /*index*/, const KeyRecord& record) {
        if (const EntryRecord* entry = EntryOf(record, *target)) named = *entry;
      }));
  return named;
}

// The winner of `source` becomes that of the entry for `environment`.
void MoveInto(const EntryRecord& source, const Environment& environment,
              const Resolver& resolve, KeyRecord& record) {
  const v1::Submission* winner = WinnerOf(source);
  if (winner == nullptr) return;
  v1::Origin origin = winner->origin();
  origin.clear_bundle();
  OfferDirectly(environment, winner->measurement(), origin, resolve, record);
}

}  // namespace

bool IsHexHash(absl::string_view text) {
  // No branch for each digit, which could not be predicted.
  size_t digits = 0;
  for (const char c : text)
    digits += static_cast<size_t>(c >= '0' && c <= '9') +
              static_cast<size_t>(c >= 'a' && c <= 'f');
  return text.size() == 64 && digits == 64;
}

absl::Status CheckAlias(const v1::Alias& alias) {
  if (IsHexHash(alias.file_hash()) && IsHexHash(alias.tuning_hash()))
    return absl::OkStatus();
  return BadInput(
      "an alias is two hashes, each of 64 lower-case hexadecimal digits");
}

absl::StatusOr<Aliases::Result> Aliases::Get(const Caller& caller,
                                             const v1::Alias& alias) const {
  Result result;
  result.stamps[0] = table_.stamps().Of(alias.file_hash());
  ASSIGN_OR_RETURN(const AliasRecord record,
                   table_.Read(caller.name_space, alias.file_hash()));
  const auto found = FindTarget(record.targets(), alias);
  const AliasRecord::Target& target =
      found == record.targets().end() ? AliasRecord::Target::default_instance()
                                      : *found;
  result.key = KeyOf(alias, target);
  result.stamps[1] = entries_.stamps().Of(result.key);
  RETURN_IF_ERROR(EntryTable::ReadMany(
      engine_, caller.name_space, {result.key},
      [&](size_t /*index*/, const KeyRecord& stored) {
        const v1::Measurement& winner = ResultOf(stored, target);
        result.config = winner.config();
        result.tuning_seconds = winner.tuning_seconds();
      }));
  return result;
}

absl::Status Aliases::FindUnnamed(
    const Caller& caller, absl::Span<const std::string> file_hashes,
    absl::FunctionRef<void(v1::LookupResponse::Unnamed&)> visit) {
  ASSIGN_OR_RETURN(const auto records,
                   table_.Find(caller.name_space, file_hashes));
  std::vector<std::pair<v1::Alias, const AliasRecord::Target*>> wanted;
  std::vector<std::string> keys;
  for (size_t i = 0; i < records.size(); ++i) {
    for (const AliasRecord::Target& target : records[i]->targets()) {
      if (!target.key().empty() && !target.named_by_trace()) continue;
      wanted.emplace_back(AliasOf(file_hashes[i], target), &target);
      keys.push_back(KeyOf(wanted.back().first, target));
    }
  }
  return EntryTable::ReadMany(
      engine_, caller.name_space, keys, [&](size_t i, const KeyRecord& stored) {
        v1::LookupResponse::Unnamed unnamed;
        *unnamed.mutable_alias() = std::move(wanted[i].first);
        unnamed.set_config(ResultOf(stored, *wanted[i].second).config());
        if (const EntryRecord* entry = EntryOf(stored, *wanted[i].second)) {
          for (std::string& config : RevokedConfigsOf(*entry))
            unnamed.add_revoked_configs(std::move(config));
        }
        if (!unnamed.config().empty() || !unnamed.revoked_configs().empty())
          visit(unnamed);
      });
}

class Aliases::Change : public Step {
 public:
  Change(Aliases& aliases, const Caller& caller, v1::Alias alias,
         std::function<bool(State&)> edit,
         const Selector* destination = nullptr)
      : caller_(caller),
        alias_(std::move(alias)),
        key_(Key::Unnamed(alias_.file_hash(), alias_.tuning_hash())),
        edit_(std::move(edit)),
        destination_(destination),
        entries_(aliases.entries_, caller.name_space, Keys()),
        record_(aliases.table_, caller.name_space, alias_.file_hash()) {}

  std::vector<absl::string_view> Guarded() const override {
    std::vector<absl::string_view> guarded = entries_.guarded();
    guarded.push_back(record_.guarded());
    return guarded;
  }

  absl::Status Decide(const Reader& reader, Batch& batch) override {
    ASSIGN_OR_RETURN(AliasRecord record, record_.Read(reader));
    AliasTargets& targets = *record.mutable_targets();
    ASSIGN_OR_RETURN(const auto named,
                     ReadNamedEntry(reader, caller_, targets, alias_));
    ASSIGN_OR_RETURN(
        const auto former,
        ReadNamedEntry(reader, caller_, record.former_targets(), alias_));
    const std::optional<AliasRecord::Target> old = TakeTarget(targets, alias_);
    std::optional<EntryRecord> moved;
    const auto edit_both = [&](size_t index, KeyRecord& stored,
                               const Resolver& resolve) {
      if (index == 1) {
        if (moved.has_value())
          MoveInto(*moved, destination_->environment(), resolve, stored);
        return moved.has_value();
      }
      State state = {std::nullopt, named, former, resolve, stored, moved};
      if (named.has_value()) {
        state.target = old;
      } else if (HasResults(stored)) {
        state.target.emplace();
      }
      if (!edit_(state)) return false;
      if (state.IsNamed()) {
        state.target->set_tuning_hash(alias_.tuning_hash());
        *targets.Add() = *state.target;
      } else if (named.has_value() && !named->revoked_configs().empty()) {
        TakeTarget(*record.mutable_former_targets(), alias_);
        *record.add_former_targets() = *old;
      }
      if (old.has_value() || state.IsNamed()) record_.Write(record, batch);
      return true;
    };
    RETURN_IF_ERROR(entries_.Apply(reader, edit_both, batch));
    return targets.size() <= limits::kAliasesPerFile
               ? absl::OkStatus()
               : BadInput("a kernel's file may have ", limits::kAliasesPerFile,
                          " aliases at most");
  }

 private:
  std::vector<absl::string_view> Keys() const {
    if (destination_ == nullptr) return {key_.encoded()};
    return {key_.encoded(), destination_->key().encoded()};
  }

  const Caller& caller_;
  const v1::Alias alias_;
  const Key key_;
  const std::function<bool(State&)> edit_;
  const Selector* const destination_;
  const EntryTable::Update entries_;
  const AliasTable::Update record_;
};

absl::Status Aliases::Set(const Caller& caller, const v1::Alias& alias,
                          v1::Measurement measurement, v1::Origin origin) {
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Step> step,
      PrepareSet(caller, alias, std::move(measurement), std::move(origin)));
  return TransactStep(engine_, *step);
}

absl::StatusOr<std::unique_ptr<Step>> Aliases::PrepareSet(
    const Caller& caller, const v1::Alias& alias, v1::Measurement measurement,
    v1::Origin origin) {
  RETURN_IF_ERROR(Canonicalize(measurement));
  origin.set_mode(v1::MODE_REPLACE);
  return std::make_unique<Change>(
      *this, caller, alias,
      [measurement = std::move(measurement),
       origin = std::move(origin)](State& state) {
        const Environment nothing_known;
        EntryRecord& own = FindOrAddEntry(state.unnamed, nothing_known);
        state.resolve(own);
        const auto revokes_it = [&](const std::optional<EntryRecord>& entry) {
          return entry.has_value() && IsRevoked(*entry, measurement.config());
        };
        if (IsDistorted(measurement) || state.IsNamedAndPinned() ||
            IsRevoked(own, measurement.config()) || revokes_it(state.named) ||
            revokes_it(state.former))
          return false;
        state.target.emplace();
        return OfferDirectly(nothing_known, measurement, origin, state.resolve,
                             state.unnamed);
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
  ASSIGN_OR_RETURN(const auto records,
                   table_.Find(caller.name_space, {file_hash}));
  std::vector<Selector> named;
  for (const AliasRecord::Target& target : records[0]->targets()) {
    const v1::Alias alias = AliasOf(file_hash, target);
    ASSIGN_OR_RETURN(const Selector selector, name(alias));
    bool is_named = target.key() == selector.key().encoded();
    const auto move = [&](State& state) {
      if (state.IsNamed()) {
        is_named = state.target->key() == selector.key().encoded();
        return false;
      }
      is_named = state.target.has_value() && !state.unnamed.entries().empty() &&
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
    if (state.IsNamedAndPinned() || (!entries.empty() && entries[0].pin() != 0))
      return existed = false;
    existed = std::exchange(state.target, std::nullopt).has_value();
    if (!entries.empty()) ClearResults(entries[0]);
    DropEmptyEntries(state.unnamed);
    return existed;
  }));
  return existed;
}

absl::Status Aliases::Edit(const Caller& caller, const v1::Alias& alias,
                           absl::FunctionRef<bool(State&)> edit,
                           const Selector* destination) {
  Change change(*this, caller, alias, edit, destination);
  return TransactStep(engine_, change);
}

}  // namespace tunebank
