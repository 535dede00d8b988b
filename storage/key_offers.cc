#include "storage/key_offers.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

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

std::vector<std::string> RevokedConfigsOf(const EntryRecord& entry) {
  std::vector<std::string> configs;
  for (const EntryRecord::RevokedConfig& each : entry.revoked_configs()) {
    if (entry.pin() == 0 && !each.config().empty())
      configs.push_back(each.config());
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
    barred_count += winner == nullptr
                        ? entry.failed_size() + entry.revoked_configs_size()
                        : 0;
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
      barred_.insert(barred_.end(), entry.failed().begin(),
                     entry.failed().end());
      for (const EntryRecord::RevokedConfig& each : entry.revoked_configs())
        barred_.push_back(each.config_hash());
      const auto own = absl::MakeSpan(barred_).last(
          entry.failed_size() + entry.revoked_configs_size());
      std::sort(own.begin(), own.end());
      offer.barred = own;
      offer.revoked = entry.revoked_by() != 0;
    }
  }
}

}  // namespace tunebank
