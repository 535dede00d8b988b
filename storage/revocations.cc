#include "storage/revocations.h"

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "proto/entry_filter.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "storage/act_table.h"

namespace tunebank {

struct Revocations::Rule {
  bool Covers(const KeyParts& key, const EntryRecord& entry) const {
    return filter.MayMatch(key) && filter.Matches(key, entry.environment());
  }
  bool Covers(const v1::Origin& origin) const {
    return origin.unix_seconds() >= what.since_unix_seconds() &&
           (what.writer().empty() ||
            (origin.last_act() < act &&
             IsWrittenBy(origin.writer(), what.writer())));
  }

  uint64_t act;
  v1::Revocation what;
  EntryFilter filter;
  uint64_t config_hash;
};

absl::StatusOr<Revocations> Revocations::Read(const Reader& reader,
                                              absl::string_view name_space) {
  // Rules change rarely, and most reads of entries need them.
  constexpr size_t kMostRemembered = 256;
  static absl::Mutex mutex(absl::kConstInit);
  static auto& by_digest = *new absl::flat_hash_map<std::string, Revocations>;

  const ActTable table(name_space);
  ASSIGN_OR_RETURN(const ActState state, table.GetState(reader));
  Revocations revocations;
  if (!state.rules_digest().empty()) {
    const absl::MutexLock lock(&mutex);
    const auto found = by_digest.find(state.rules_digest());
    if (found != by_digest.end()) revocations = found->second;
  }
  if (!state.rules_digest().empty() && revocations.rules_ == nullptr) {
    ASSIGN_OR_RETURN(const RevocationRules rules, table.GetRules(reader));
    ASSIGN_OR_RETURN(revocations, Create(rules, 0));
    const absl::MutexLock lock(&mutex);
    if (by_digest.size() == kMostRemembered) by_digest.clear();
    // Outside a snapshot, these may be newer than the state.
    by_digest[ActTable::DigestOf(rules)] = revocations;
  }
  revocations.last_act_ = state.last_id();
  return revocations;
}

absl::StatusOr<Revocations> Revocations::Create(const RevocationRules& rules,
                                                uint64_t last_act) {
  const auto compiled = std::make_shared<std::vector<Rule>>();
  for (const RevocationRules::Rule& rule : rules.rules()) {
    const v1::Revocation& what = rule.revocation();
    ASSIGN_OR_RETURN(const EntryFilter filter,
                     EntryFilter::Create(what.filter()));
    compiled->push_back({rule.act(), what, filter, ConfigHash(what.config())});
  }
  Revocations revocations;
  if (!compiled->empty()) revocations.rules_ = compiled;
  revocations.last_act_ = last_act;
  return revocations;
}

Revocations::Acts Revocations::Against(const KeyParts& key,
                                       const EntryRecord& entry,
                                       const v1::Measurement& measurement,
                                       const v1::Origin& origin) const {
  Acts acts;
  if (rules_ == nullptr && entry.revocations().empty()) return acts;
  const uint64_t hash = ConfigHash(measurement.config());
  for (const EntryRecord::RevokedConfig& each : entry.revocations()) {
    if (each.config_hash() == hash) acts.push_back(each.act());
  }
  if (rules_ == nullptr) return acts;
  for (const Rule& rule : *rules_) {
    if ((rule.what.config().empty() || rule.config_hash == hash) &&
        rule.Covers(origin) && rule.Covers(key, entry))
      acts.push_back(rule.act);
  }
  return acts;
}

void Revocations::ListConfigs(const KeyParts& key, EntryRecord& entry) const {
  entry.mutable_revoked_configs()->MergeFrom(entry.revocations());
  if (rules_ == nullptr) return;
  for (const Rule& rule : *rules_) {
    if (!rule.what.writer().empty() || !rule.Covers(key, entry)) continue;
    EntryRecord::RevokedConfig& added = *entry.add_revoked_configs();
    added.set_act(rule.act);
    added.set_config_hash(rule.config_hash);
    added.set_config(rule.what.config());
  }
}

}  // namespace tunebank
