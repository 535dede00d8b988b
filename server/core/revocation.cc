#include "server/core/revocation.h"

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/measurement.h"
#include "server/core/winner.h"
#include "storage/entry_table.h"
#include "util/hash.h"

namespace tunebank {
namespace {

constexpr int kMaxPins = 8;

// Equal for a measurement and the same one uploaded again. It is stored.
uint64_t Fingerprint(const v1::Measurement& measurement) {
  std::string text =
      absl::StrCat(ConfigHash(measurement.config()), " ",
                   std::bit_cast<uint64_t>(measurement.time_us()));
  ForEachFailedConfig(measurement, [&](absl::string_view config) {
    absl::StrAppend(&text, " ", ConfigHash(config));
  });
  return StableHash(text);
}

bool HasBan(const EntryRecord& entry, uint64_t hash) {
  return std::any_of(
      entry.bans().begin(), entry.bans().end(),
      [&](const EntryRecord::Ban& ban) { return ban.hash() == hash; });
}

// Whether a submission that is not revoked passes `test`.
bool AnyStanding(const EntryRecord& entry,
                 absl::FunctionRef<bool(const v1::Measurement&)> test) {
  const auto passes = [&](const v1::Submission& each) {
    return each.revoked_by().empty() && test(each.measurement());
  };
  return std::any_of(entry.history().begin(), entry.history().end(), passes) ||
         std::any_of(entry.pins().begin(), entry.pins().end(), passes);
}

bool ResultStands(const EntryRecord& entry,
                  const v1::Measurement& measurement) {
  const uint64_t fingerprint = Fingerprint(measurement);
  return AnyStanding(entry, [&](const v1::Measurement& each) {
    return Fingerprint(each) == fingerprint;
  });
}

const v1::Submission* FindResult(absl::Span<const v1::Submission> rows,
                                 const v1::Measurement& measurement) {
  for (const v1::Submission& row : rows) {
    if (Fingerprint(row.measurement()) == Fingerprint(measurement)) return &row;
  }
  return nullptr;
}

void PassTo(const v1::Origin& heir, v1::Origin& origin) {
  origin.set_bundle_version(heir.bundle_version());
  origin.set_writer(heir.writer());
  origin.set_unix_seconds(heir.unix_seconds());
}

// Brings back, as the oldest, the best of `rows` that the history has lost.
void Refill(absl::Span<const v1::Submission> rows, EntryRecord& entry) {
  for (const v1::Submission& row : rows) {
    if (WinnerOf(entry) != nullptr) return;
    if (IsBanned(entry, row.measurement()) ||
        IsBarred(entry, row.measurement().config()) ||
        IsDistorted(row.measurement()))
      continue;
    auto& history = *entry.mutable_history();
    *history.Add() = row;
    history.rbegin()->set_sequence(1);
    std::rotate(history.pointer_begin(), history.pointer_end() - 1,
                history.pointer_end());
    Replay(entry);
  }
}

}  // namespace

bool Withdraw(uint64_t act, const Withdrawal& withdrawal, EntryRecord& entry) {
  bool changed = false;
  std::vector<const v1::Measurement*> withdrawn;
  for (auto* submissions : {entry.mutable_history(), entry.mutable_pins()}) {
    for (v1::Submission& each : *submissions) {
      if (!withdrawal.is_target(each)) continue;
      changed = true;
      if (const auto* heir =
              FindResult(withdrawal.spared, each.measurement())) {
        PassTo(heir->origin(), *each.mutable_origin());
      } else {
        each.add_revoked_by(act);
        withdrawn.push_back(&each.measurement());
      }
    }
  }
  if (!withdrawn.empty()) {
    Replay(entry);
    Refill(withdrawal.spared, entry);
  }
  for (const v1::Submission& row : withdrawal.rows) {
    if (!ResultStands(entry, row.measurement()) &&
        FindResult(withdrawal.spared, row.measurement()) == nullptr)
      withdrawn.push_back(&row.measurement());
  }

  const v1::Submission* winner = WinnerOf(entry);
  std::map<uint64_t, absl::string_view> bans;  // With the config, if it is one.
  for (const v1::Measurement* each : withdrawn) {
    if (winner != nullptr &&
        Fingerprint(*each) == Fingerprint(winner->measurement()))
      continue;
    bans[Fingerprint(*each)] = "";
    const auto has_its_config = [&](const v1::Measurement& other) {
      return ConfigHash(other.config()) == ConfigHash(each->config());
    };
    if (withdrawal.scope == BanScope::kConfigs &&
        each->outcome() == v1::OUTCOME_OK &&
        !AnyStanding(entry, has_its_config)) {
      bans[ConfigHash(each->config())] = each->config();
    }
  }
  for (const auto& [hash, config] : bans) {
    EntryRecord::Ban& ban = *entry.add_bans();
    ban.set_act(act);
    ban.set_hash(hash);
    ban.set_config(config.data(), config.size());
  }
  return changed || !withdrawn.empty();
}

absl::Status PinConfig(uint64_t act, v1::Submission pin, EntryRecord& entry) {
  const std::string config = pin.measurement().config();
  if (IsBarred(entry, config))
    return absl::FailedPreconditionError(
        "that config has failed here, so it cannot be pinned");
  if (IsConfigRevoked(entry, config))
    return absl::FailedPreconditionError(
        "that config is revoked here; undo the revocation first");
  // What is known of it: as the winner, else from its latest measurement.
  for (const v1::Submission& each : entry.history()) {
    if (each.measurement().config() != config || !each.revoked_by().empty() ||
        IsDistorted(each.measurement()))
      continue;
    pin = each;
    if (&each == UnpinnedWinnerOf(entry)) break;
  }
  pin.set_pinned_by(act);
  if (entry.pins_size() == kMaxPins)
    entry.mutable_pins()->erase(entry.pins().begin());
  *entry.add_pins() = std::move(pin);
  entry.set_pin(entry.pins_size());
  return absl::OkStatus();
}

bool KeepOnlyBans(EntryRecord& entry) {
  EntryRecord kept;
  *kept.mutable_environment() = entry.environment();
  *kept.mutable_bans() = entry.bans();
  entry = std::move(kept);
  return !entry.bans().empty();
}

bool UndoAct(uint64_t act, EntryRecord& entry) {
  bool changed = false;
  const auto erase = [&changed](auto& items, auto test) {
    const auto end = std::remove_if(items.begin(), items.end(), test);
    changed |= end != items.end();
    items.erase(end, items.end());
  };
  erase(*entry.mutable_pins(),
        [&](const v1::Submission& pin) { return pin.pinned_by() == act; });
  erase(*entry.mutable_bans(),
        [&](const EntryRecord::Ban& ban) { return ban.act() == act; });
  for (auto* submissions : {entry.mutable_history(), entry.mutable_pins()}) {
    for (v1::Submission& each : *submissions)
      erase(*each.mutable_revoked_by(), [&](uint64_t id) { return id == act; });
  }
  if (changed) Replay(entry);
  return changed;
}

bool IsBanned(const EntryRecord& entry, const v1::Measurement& measurement) {
  return IsConfigRevoked(entry, measurement.config()) ||
         HasBan(entry, Fingerprint(measurement));
}

bool IsWithheld(const EntryRecord& entry, const v1::Measurement& measurement) {
  return !entry.bans().empty() && IsBanned(entry, measurement) &&
         !ResultStands(entry, measurement);
}

bool IsConfigRevoked(const EntryRecord& entry, absl::string_view config) {
  return !entry.bans().empty() && HasBan(entry, ConfigHash(config));
}

}  // namespace tunebank
