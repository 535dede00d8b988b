#include "storage/key_offers.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "proto/measurement.h"

namespace tunebank {
namespace {

// Most entries have one of a few environments. Adds to `bytes` if it is new.
Environment SharedEnvironment(const v1::Environment& canonical, size_t& bytes) {
  constexpr size_t kMostKept = 64;
  thread_local absl::flat_hash_map<std::string, Environment> recent;
  if (recent.size() == kMostKept) recent.clear();
  const auto [known, is_new] =
      recent.try_emplace(canonical.SerializeAsString());
  if (is_new) {
    known->second = Environment::FromCanonical(canonical);
    bytes += known->second.EstimatedBytes();
  }
  return known->second;
}

}  // namespace

const v1::Submission* WinnerOf(const EntryRecord& entry) {
  const auto place = static_cast<int>(entry.pin());
  return place < 1 || place > entry.pins_size() ? UnpinnedWinnerOf(entry)
                                                : &entry.pins(place - 1);
}

const v1::Submission* UnpinnedWinnerOf(const EntryRecord& entry) {
  const auto place = static_cast<int>(entry.winner());
  return place < 1 || place > entry.history_size() ? nullptr
                                                   : &entry.history(place - 1);
}

std::vector<std::string> RevokedConfigsOf(const EntryRecord& entry) {
  if (entry.bans().empty() || entry.pin() != 0) return {};
  absl::flat_hash_map<uint64_t, absl::string_view> in_history;
  for (const v1::Submission& each : entry.history()) {
    const std::string& config = each.measurement().config();
    if (!each.revoked_by().empty()) in_history[ConfigHash(config)] = config;
  }
  std::vector<std::string> configs;
  for (const EntryRecord::Ban& ban : entry.bans()) {
    const absl::string_view config =
        ban.config().empty() ? in_history[ban.hash()] : ban.config();
    if (!config.empty()) configs.emplace_back(config);
  }
  return configs;
}

KeyOffers::KeyOffers(const KeyRecord& record) {
  size_t config_bytes = 0;
  size_t barred_count = 0;
  for (const EntryRecord& entry : record.entries()) {
    const v1::Submission* winner = WinnerOf(entry);
    config_bytes +=
        winner == nullptr ? 0 : winner->measurement().config().size();
    barred_count +=
        winner == nullptr ? entry.barred_size() + entry.bans_size() : 0;
  }
  // None of these moves after this, so the offers can point into them.
  configs_.reserve(config_bytes);
  barred_.reserve(barred_count);
  environments_.reserve(record.entries_size());
  bytes_ = sizeof(KeyOffers) + config_bytes + barred_count * sizeof(uint64_t);

  for (const EntryRecord& entry : record.entries()) {
    Offer& offer = offers_.emplace_back();
    offer.environment = &environments_.emplace_back(
        SharedEnvironment(entry.environment(), bytes_));
    bytes_ += sizeof(Offer);
    if (auto revoked = RevokedConfigsOf(entry); !revoked.empty()) {
      for (const std::string& config : revoked) bytes_ += config.size();
      offer.revoked_configs =
          &revoked_configs_.emplace_front(std::move(revoked));
    }
    if (const v1::Submission* winner = WinnerOf(entry)) {
      const size_t start = configs_.size();
      offer.config =
          absl::string_view(configs_.append(winner->measurement().config()))
              .substr(start);
      offer.time_us = winner->measurement().time_us();
      offer.tuning_seconds = winner->measurement().tuning_seconds();
    } else {
      barred_.insert(barred_.end(), entry.barred().begin(),
                     entry.barred().end());
      for (const EntryRecord::Ban& ban : entry.bans())
        barred_.push_back(ban.hash());
      const auto own =
          absl::MakeSpan(barred_).last(entry.barred_size() + entry.bans_size());
      std::sort(own.begin(), own.end());
      offer.barred = own;
      offer.revoked = !entry.bans().empty();
    }
  }
}

}  // namespace tunebank
