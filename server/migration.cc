#include "server/migration.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "server/core/bundle_reader.h"
#include "server/core/offers.h"
#include "server/core/sequencer.h"
#include "server/core/version_change.h"
#include "server/log.h"
#include "storage/act_table.h"
#include "storage/counters.h"
#include "storage/record_keys.h"
#include "storage/trace_table.h"
#include "storage/winner.h"
#include "util/compression.h"
#include "util/hash.h"

namespace tunebank {
namespace {

constexpr uint64_t kMicrosPerSecond = 1'000'000;

using EntryId = std::pair<std::string, std::string>;  // Key and environment.

// What format 1 banned one result by, as opposed to its config.
uint64_t Fingerprint(const v1::Measurement& measurement) {
  std::string text =
      absl::StrCat(ConfigHash(measurement.config()), " ",
                   std::bit_cast<uint64_t>(measurement.time_us()));
  ForEachFailedConfig(measurement, [&](absl::string_view config) {
    absl::StrAppend(&text, " ", ConfigHash(config));
  });
  return StableHash(text);
}

// Whether a measurement of the config is in the entry, and is not revoked.
bool Stands(const Format1Entry& old, const std::string& config) {
  const auto has_it = [&](const v1::Submission& each) {
    return each.revoked_by().empty() &&
           ConfigHash(each.measurement().config()) == ConfigHash(config);
  };
  return std::any_of(old.history().begin(), old.history().end(), has_it) ||
         std::any_of(old.pins().begin(), old.pins().end(), has_it);
}

// A step that a function decides.
class FunctionStep : public Step {
 public:
  using Function = std::function<absl::Status(const Reader&, Batch&)>;

  FunctionStep(std::vector<absl::string_view> guarded, Function decide)
      : guarded_(std::move(guarded)), decide_(std::move(decide)) {}

  std::vector<absl::string_view> Guarded() const override { return guarded_; }
  absl::Status Decide(const Reader& reader, Batch& batch) override {
    return decide_(reader, batch);
  }

 private:
  const std::vector<absl::string_view> guarded_;
  const Function decide_;
};

// Each stage leaves alone what it has done before.
class NamespaceMigration {
 public:
  NamespaceMigration(Engine& engine, const std::string& name_space)
      : engine_(engine),
        caller_({name_space, v1::ROLE_ADMIN}),
        prefix_(TablePrefix(Table::kEntries, name_space)),
        sequencer_(engine),
        entries_(engine, limits::kMiB) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(bundles_, BundleNames(engine_, caller_));
    RETURN_IF_ERROR(sequencer_.Commit(
        caller_.name_space, /*dry_run=*/false,
        [&](ActState& state) { return ConvertActsAndVersions(state); }));
    RETURN_IF_ERROR(Survey());
    RETURN_IF_ERROR(ConvertKeys());
    for (const std::string& bundle : bundles_) {
      RETURN_IF_ERROR(RecordArrivals(bundle));
      RETURN_IF_ERROR(OfferCurrentVersion(bundle));
    }
    return ReportAndSweep();
  }

 private:
  // Makes a rule of each revocation of a writer, and gives each version its
  // origin.
  absl::StatusOr<std::unique_ptr<Step>> ConvertActsAndVersions(
      ActState& state) {
    last_act_ = state.last_id();
    if (state.generation() > 1) return nullptr;  // Format 1 had none.
    const ActTable table(caller_.name_space);
    std::map<int64_t, uint64_t> last_act_by_time = {{0, 0}};
    RevocationRules rules;
    RETURN_IF_ERROR(
        table.Scan(engine_, "", [&](absl::string_view, v1::Act& act) {
          last_act_by_time.emplace(act.unix_seconds(), act.id());
          const v1::Revocation& what = act.revocation();
          if (act.undone_by() == 0 && !what.writer().empty() &&
              !what.has_bundle()) {
            rules.add_rules()->set_act(act.id());
            *rules.mutable_rules()->rbegin()->mutable_revocation() = what;
          }
          return true;
        }));
    Batch converted;
    table.PutRules(rules, state, converted);
    for (const std::string& name : bundles_) {
      const BundleTable bundle(caller_.name_space, name);
      ASSIGN_OR_RETURN(auto versions, VersionsOf(engine_, caller_, name));
      for (v1::BundleInfo& version : versions) {
        if (version.deleted_by() != 0) continue;
        ASSIGN_OR_RETURN(Manifest manifest,
                         bundle.GetManifest(engine_, version.version()));
        v1::Origin& origin = *manifest.mutable_origin();
        origin.set_bundle(name);
        origin.set_bundle_version(version.version());
        origin.set_writer(version.writer());
        origin.set_unix_seconds(version.unix_seconds());
        // An act of the same second counts as the later.
        origin.set_last_act(
            std::prev(last_act_by_time.lower_bound(version.unix_seconds()))
                ->second);
        bundle.PutManifest(version.version(), manifest, converted);
        RETURN_IF_ERROR(WithdrawIfRevoked(rules, origin, version));
        bundle.UpdateInfo(version, &version == versions.data(), converted);
      }
    }
    return std::make_unique<FunctionStep>(
        std::vector<absl::string_view>(),
        [converted](const Reader& /*reader*/, Batch& batch) {
          batch.Append(converted);
          return absl::OkStatus();
        });
  }

  static absl::Status WithdrawIfRevoked(const RevocationRules& rules,
                                        const v1::Origin& origin,
                                        v1::BundleInfo& version) {
    for (const RevocationRules::Rule& rule : rules.rules()) {
      const v1::Revocation& what = rule.revocation();
      ASSIGN_OR_RETURN(const EntryFilter filter,
                       EntryFilter::Create(what.filter()));
      if (what.config().empty() && filter.StatesNothing() &&
          origin.last_act() < rule.act() &&
          origin.unix_seconds() >= what.since_unix_seconds() &&
          IsWrittenBy(origin.writer(), what.writer()))
        version.add_revoked_by(rule.act());
    }
    return absl::OkStatus();
  }

  // Learns what converting a key needs to know of the rest of the store.
  absl::Status Survey() {
    RETURN_IF_ERROR(
        ActTable(caller_.name_space)
            .Scan(engine_, "", [&](absl::string_view, v1::Act& act) {
              if (act.has_rollback()) rollbacks_.insert(act.id());
              return true;
            }));
    absl::flat_hash_set<uint64_t> fingerprints;
    RETURN_IF_ERROR(ScanRecords<KeyRecord>(
        engine_, prefix_, "", [&](absl::string_view key, KeyRecord& record) {
          if (!record.format1_entries().empty()) old_keys_.emplace_back(key);
          for (const Format1Entry& old : record.format1_entries()) {
            for (const Format1Entry::Ban& ban : old.bans()) {
              if (ban.config().empty()) fingerprints.insert(ban.hash());
            }
          }
          return true;
        }));
    RETURN_IF_ERROR(
        TraceTable(caller_.name_space)
            .Scan(engine_, TraceTable::Owner::Anyone(), "",
                  [&](absl::string_view, const v1::TraceInfo& trace) {
                    if (trace.has_key())
                      trace_owners_.emplace(KeyParts::Of(trace.key()).Encoded(),
                                            EnvironmentId(trace.environment()));
                    return true;
                  }));
    for (const std::string& name : bundles_) {
      ASSIGN_OR_RETURN(const auto versions, VersionsOf(engine_, caller_, name));
      if (std::all_of(versions.begin(), versions.end(),
                      [](const auto& each) { return each.deleted_by() != 0; }))
        deleted_bundles_.insert(name);
      for (const v1::BundleInfo& version : versions) {
        if (fingerprints.empty() || !IsStanding(version)) continue;
        ASSIGN_OR_RETURN(const BundleReader bundle,
                         BundleReader::OpenAsPushed(engine_, caller_, version));
        ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
        for (const ResultRow& row : results.rows()) {
          const uint64_t hash = Fingerprint(*row.measurement);
          if (fingerprints.contains(hash))
            banned_rows_[{std::string(row.key), row.environment->id()}][hash] =
                row.measurement->config();
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status ConvertKeys() {
    ASSIGN_OR_RETURN(const Revocations revocations,
                     Revocations::Read(engine_, caller_.name_space));
    for (size_t first = 0; first < old_keys_.size();
         first += limits::kPageSize) {
      const auto keys =
          absl::MakeConstSpan(old_keys_).subspan(first, limits::kPageSize);
      const RecordKeys stored(prefix_, keys);
      RETURN_IF_ERROR(engine_.Transact(
          stored.views(), [&](const Reader& reader, Batch& batch) {
            return reader.MultiGet(
                stored.views(),
                [&](size_t i, std::optional<absl::string_view> value) {
                  KeyRecord record;
                  RETURN_IF_ERROR(ParseRecord(value.value_or(""), record));
                  if (record.format1_entries().empty()) return absl::OkStatus();
                  for (Format1Entry& old : *record.mutable_format1_entries())
                    ConvertEntry(keys[i], revocations, old, record);
                  record.clear_format1_entries();
                  batch.Put(Space::kRecords, prefix_ + keys[i],
                            record.SerializeAsString());
                  return absl::OkStatus();
                });
          }));
    }
    return absl::OkStatus();
  }

  void ConvertEntry(const std::string& key, const Revocations& revocations,
                    Format1Entry& old, KeyRecord& record) const {
    EntryRecord& entry = *record.add_entries();
    *entry.mutable_environment() = old.environment();
    const EntryId id = {key, EnvironmentId(old.environment())};
    entry.set_owns_traces(trace_owners_.contains(id));
    if (old.pin() != 0 || old.winner() != 0) {
      const v1::Submission& winner =
          old.pin() != 0 ? old.pins(static_cast<int>(old.pin()) - 1)
                         : old.history(static_cast<int>(old.winner()) - 1);
      entry.set_format1_winner(ConfigHash(winner.measurement().config()));
    }
    ConvertBans(id, old, entry);

    // Returns false for one that was revoked in a way that no longer exists.
    const auto convert = [&](v1::Submission& each) {
      const auto& acts = each.revoked_by();
      const bool was_revoked = !acts.empty();
      each.mutable_origin()->set_last_act(
          was_revoked ? *std::min_element(acts.begin(), acts.end()) - 1
                      : last_act_);
      each.clear_revoked_by();
      return !was_revoked || !revocations
                                  .Against(KeyParts::Decode(key), entry,
                                           each.measurement(), each.origin())
                                  .empty();
    };
    std::set<uint64_t> failures(old.barred().begin(), old.barred().end());
    uint64_t sequence = 0;
    uint64_t old_sequence = 0;
    for (v1::Submission& each : *old.mutable_history()) {
      if (std::exchange(old_sequence, each.sequence()) != each.sequence())
        sequence = std::max<uint64_t>(
            sequence + 1, each.origin().unix_seconds() * kMicrosPerSecond);
      each.set_sequence(sequence);
      ForEachFailedConfig(each.measurement(), [&](absl::string_view config) {
        failures.erase(ConfigHash(config));
      });
      // Deleting a bundle used to leave its rows in the entries.
      if (deleted_bundles_.contains(each.origin().bundle())) {
        each.mutable_origin()->clear_bundle();
        each.mutable_origin()->clear_bundle_version();
      }
      each.set_superseded(!convert(each) || !each.origin().bundle().empty());
      *(each.superseded() ? entry.add_history() : entry.add_offers()) = each;
    }
    for (v1::Submission& pin : *old.mutable_pins()) {
      pin.set_superseded(!convert(pin));
      *(pin.superseded() ? entry.add_history() : entry.add_pins()) = pin;
    }
    for (const uint64_t hash : failures)
      entry.add_failures()->set_config_hash(hash);
    record.set_version(std::max(record.version(), sequence));
  }

  // A ban names a config or one result by a hash, and does not say which. One
  // of a result becomes one of its config, where the result would otherwise be
  // served again.
  void ConvertBans(const EntryId& id, const Format1Entry& old,
                   EntryRecord& entry) const {
    // By a ban's hash, the config to revoke; an empty one needs no revocation.
    std::map<uint64_t, std::string> configs;
    const auto note = [&](uint64_t fingerprint, const std::string& config,
                          bool is_offered) {
      configs[ConfigHash(config)] = config;
      configs[fingerprint] = is_offered && !Stands(old, config) ? config : "";
    };
    for (const v1::Submission& each : old.history())
      note(Fingerprint(each.measurement()), each.measurement().config(), false);
    for (const v1::Submission& pin : old.pins())
      note(Fingerprint(pin.measurement()), pin.measurement().config(), true);
    if (const auto found = banned_rows_.find(id); found != banned_rows_.end()) {
      for (const auto& [fingerprint, config] : found->second)
        note(fingerprint, config, true);
    }
    std::set<std::pair<uint64_t, std::string>> revoked;
    for (const Format1Entry::Ban& ban : old.bans()) {
      if (const auto found = configs.find(ban.hash()); found != configs.end()) {
        if (!found->second.empty()) revoked.emplace(ban.act(), found->second);
      } else if (!rollbacks_.contains(ban.act())) {
        EntryRecord::RevokedConfig& unknown = *entry.add_revocations();
        unknown.set_act(ban.act());
        unknown.set_config_hash(ban.hash());
        unknown.set_config(ban.config());
      }
    }
    for (const auto& [act, config] : revoked) RevokeConfig(act, config, entry);
  }

  // Gives the current version's rows the places and modes that they had in the
  // entries' histories.
  absl::Status RecordArrivals(const std::string& name) {
    ASSIGN_OR_RETURN(const auto versions, VersionsOf(engine_, caller_, name));
    const v1::BundleInfo* current = CurrentOf(versions);
    if (current == nullptr) return absl::OkStatus();
    ASSIGN_OR_RETURN(const BundleReader bundle,
                     BundleReader::OpenAsPushed(engine_, caller_, *current));
    if (!bundle.manifest().arrivals().empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
    std::vector<const ResultRow*> best;
    std::vector<std::string> keys;
    for (ResultRows rows = results.rows(); !rows.empty();) {
      const ResultRows entry = TakeEntry(rows);
      best.push_back(BestRow(entry) == nullptr ? entry.data() : BestRow(entry));
      keys.emplace_back(entry.front().key);
    }
    Arrivals arrivals;
    RETURN_IF_ERROR(EntryTable::ReadMany(
        bundle.snapshot(), caller_.name_space, keys,
        [&](size_t i, const KeyRecord& record) {
          uint64_t sequence = current->unix_seconds() * kMicrosPerSecond;
          v1::Mode mode = v1::MODE_IMPROVE;
          for (const EntryRecord& entry : record.entries()) {
            if (EnvironmentId(entry.environment()) !=
                best[i]->environment->id())
              continue;
            for (const v1::Submission& past : entry.history()) {
              if (past.origin().bundle() != name ||
                  !SameResult(past.measurement(), *best[i]->measurement))
                continue;
              sequence = past.sequence();
              mode = past.origin().mode();
            }
          }
          arrivals.add_sequences(sequence);
          arrivals.add_modes(mode);
        }));
    Manifest manifest = bundle.manifest();
    manifest.set_arrivals(Compress(arrivals.SerializeAsString()));
    Batch batch;
    BundleTable(caller_.name_space, name)
        .PutManifest(current->version(), manifest, batch);
    return engine_.Stage(batch);
  }

  absl::Status OfferCurrentVersion(const std::string& name) {
    std::unique_ptr<VersionChange> change;
    std::optional<EntryTable::Update> update;
    const auto decide = [&](const Reader& reader, Batch& batch) {
      change->Finish(batch);
      return update->Apply(
          reader,
          [&](size_t i, KeyRecord& record, const Resolver& resolve) {
            // An entry that was deleted stays so.
            std::set<std::string> ids;
            for (const EntryRecord& entry : record.entries())
              ids.insert(EnvironmentId(entry.environment()));
            const bool changed = change->Apply(i, resolve, record) != 0;
            for (EntryRecord& entry : *record.mutable_entries()) {
              if (!ids.contains(EnvironmentId(entry.environment())))
                ClearResults(entry);
            }
            DropEmptyEntries(record);
            return changed;
          },
          batch);
    };
    return sequencer_.Commit(
        caller_.name_space, /*dry_run=*/false,
        [&](ActState& /*state*/) -> absl::StatusOr<std::unique_ptr<Step>> {
          ASSIGN_OR_RETURN(const auto versions,
                           VersionsOf(engine_, caller_, name));
          ASSIGN_OR_RETURN(change,
                           VersionChange::ForReturn(engine_, caller_, name,
                                                    CurrentOf(versions)));
          update.emplace(entries_, caller_.name_space, change->keys());
          return std::make_unique<FunctionStep>(update->guarded(), decide);
        });
  }

  // Removes the entries that only past versions had.
  absl::Status ReportAndSweep() {
    ASSIGN_OR_RETURN(const EntryFilter all, EntryFilter::Create({}));
    uint64_t changed = 0;
    std::set<std::string> unoffered;
    RETURN_IF_ERROR(entries_.ForEach(
        caller_.name_space, all,
        [&](const KeyParts& key, const EntryRecord& entry) {
          const std::optional<std::string> config = ServedConfig(entry);
          if (entry.format1_winner() !=
              (config.has_value() ? ConfigHash(*config) : 0))
            ++changed;
          if (entry.offers().empty()) unoffered.insert(key.Encoded());
        }));
    LogInfo("migrated to format 2",
            {{"namespace", caller_.name_space},
             {"winners_changed", absl::StrCat(changed)}});
    const EntryTable::Update update(
        entries_, caller_.name_space,
        std::vector<absl::string_view>(unoffered.begin(), unoffered.end()));
    return engine_.Transact(update.guarded(), [&](const Reader& reader,
                                                  Batch& batch) {
      return update.Apply(
          reader,
          [](size_t /*index*/, KeyRecord& record, const Resolver& /*resolve*/) {
            DropEmptyEntries(record);
            return true;
          },
          batch);
    });
  }

  Engine& engine_;
  const Caller caller_;
  const std::string prefix_;
  Sequencer sequencer_;
  EntryTable entries_;
  uint64_t last_act_ = 0;
  std::vector<std::string> bundles_;
  std::set<std::string> deleted_bundles_;
  std::set<uint64_t> rollbacks_;  // Such acts banned no configs.
  std::vector<std::string> old_keys_;
  std::set<EntryId> trace_owners_;
  // The configs of standing versions' rows that are banned, by fingerprint.
  std::map<EntryId, std::map<uint64_t, std::string>> banned_rows_;
};

}  // namespace

absl::Status Migrate(Engine& engine) {
  const std::string marker = TablePrefix(Table::kMigrated, "");
  ASSIGN_OR_RETURN(const auto done, engine.Get(Space::kRecords, marker));
  if (done.has_value()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const TotalsByNamespace totals, ReadAllCounters(engine));
  for (const auto& each : totals)
    RETURN_IF_ERROR(NamespaceMigration(engine, each.first).Run());
  return engine.Transact({marker}, [&](const Reader& /*reader*/, Batch& batch) {
    batch.Put(Space::kRecords, marker, "2");
    return absl::OkStatus();
  });
}

}  // namespace tunebank
