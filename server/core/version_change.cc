#include "server/core/version_change.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/measurement.h"
#include "server/core/bundle_reader.h"
#include "server/core/offers.h"
#include "storage/winner.h"
#include "util/compression.h"
#include "util/hash.h"

namespace tunebank {
namespace {

// The most rows of one bundle that an entry has to fall back on.
constexpr size_t kRowsPerEntry = 8;
constexpr size_t kMostFrameBytes = size_t{1} << 32;

using Kind = VersionChange::Effect::Kind;
using Submissions = google::protobuf::RepeatedPtrField<v1::Submission>;

// A bundle's offers, as a range of places.
std::pair<int, int> OffersOf(const std::string& bundle,
                             const EntryRecord& entry) {
  const Submissions& offers = entry.offers();
  const auto is_its = [&](const v1::Submission& offer) {
    return offer.origin().bundle() == bundle;
  };
  const auto first = std::find_if(offers.begin(), offers.end(), is_its);
  return {first - offers.begin(),
          std::find_if_not(first, offers.end(), is_its) - offers.begin()};
}

// Whether they are equal but for their lines, which any new row would move.
bool SameRow(const v1::Measurement& a, const v1::Measurement& b) {
  return SameResult(a, b) && a.notes() == b.notes() &&
         a.reason() == b.reason() && a.distorted_by() == b.distorted_by() &&
         a.tuning_seconds() == b.tuning_seconds() &&
         a.unstated_build() == b.unstated_build() &&
         std::equal(a.candidates().begin(), a.candidates().end(),
                    b.candidates().begin(), b.candidates().end(),
                    [](const v1::Candidate& x, const v1::Candidate& y) {
                      return x.SerializeAsString() == y.SerializeAsString();
                    });
}

// What other sources have required of an entry stays required.
bool UpdateRequirements(ResultRows rows, bool has_other_sources,
                        v1::Environment& environment) {
  bool changed = false;
  for (int i = 0; i < environment.facts_size(); ++i) {
    v1::Fact& fact = *environment.mutable_facts(i);
    bool required = has_other_sources && fact.required();
    for (const ResultRow& row : rows)
      required |= row.environment->proto().facts(i).required();
    changed |= required != fact.required();
    fact.set_required(required);
  }
  return changed;
}

void Supersede(int place, EntryRecord& entry) {
  v1::Submission& past = *entry.add_history() = entry.offers(place);
  past.set_superseded(true);
  past.clear_revoked_by();
}

// Sorted rows lie all over memory, so each would otherwise be waited for.
void PrefetchAfter(size_t place, ResultRows rows) {
  constexpr size_t kAhead = 4;
  if (place + 2 * kAhead >= rows.size()) return;
  const char* later =
      reinterpret_cast<const char*>(rows[place + 2 * kAhead].measurement);
  __builtin_prefetch(later);
  __builtin_prefetch(later + sizeof(v1::Measurement) - 1);
  const v1::Measurement& sooner = *rows[place + kAhead].measurement;
  __builtin_prefetch(&sooner.config());
  __builtin_prefetch(&sooner.notes());
  __builtin_prefetch(rows[place + kAhead / 2].measurement->config().data());
  __builtin_prefetch(rows[place + kAhead / 2].measurement->notes().data());
}

std::string SourceOf(const v1::Submission& winner) {
  if (winner.pinned_by() != 0) return "(pin)";
  return winner.origin().bundle().empty() ? "(direct write)"
                                          : winner.origin().bundle();
}

void Tally(v1::Verdict verdict, v1::Counts& counts) {
  counts.set_read(counts.read() + 1);
  switch (verdict) {
    case v1::VERDICT_ADDED:
      return counts.set_added(counts.added() + 1);
    case v1::VERDICT_REPLACED:
      return counts.set_replaced(counts.replaced() + 1);
    case v1::VERDICT_UNCHANGED:
      return counts.set_unchanged(counts.unchanged() + 1);
    case v1::VERDICT_OUTRANKED:
      return counts.set_outranked(counts.outranked() + 1);
    default:
      return counts.set_rejected(counts.rejected() + 1);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<VersionChange>> VersionChange::ForPush(
    const Reader& reader, const Caller& caller, const v1::BundleInfo& version,
    const Manifest& manifest, ResultRows rows, const Manifest* replaced) {
  auto change = absl::WrapUnique(new VersionChange(caller, version.name()));
  change->is_push_ = true;
  change->ReadOrigins(version, manifest);
  if (replaced != nullptr) {
    for (const Manifest::File& file : replaced->files())
      change->replaced_paths_.insert(file.header().path());
  }
  RETURN_IF_ERROR(change->ListKeys(reader, rows));
  return change;
}

absl::StatusOr<std::unique_ptr<VersionChange>> VersionChange::ForReturn(
    const Engine& engine, const Caller& caller, const std::string& bundle,
    const v1::BundleInfo* version) {
  auto change = absl::WrapUnique(new VersionChange(caller, bundle));
  if (version != nullptr) {
    ASSIGN_OR_RETURN(const BundleReader stored,
                     BundleReader::OpenAsPushed(engine, caller, *version));
    change->ReadOrigins(*version, stored.manifest());
    ASSIGN_OR_RETURN(change->stored_rows_, stored.ReadAllResults());
    if (const std::string& frame = stored.manifest().arrivals();
        !frame.empty()) {
      ASSIGN_OR_RETURN(const std::string bytes,
                       Decompress(frame, kMostFrameBytes));
      RETURN_IF_ERROR(ParseRecord(bytes, change->stored_arrivals_));
    }
  }
  RETURN_IF_ERROR(change->ListKeys(engine, change->stored_rows_.rows()));
  return change;
}

void VersionChange::ReadOrigins(const v1::BundleInfo& version,
                                const Manifest& manifest) {
  origin_ = manifest.origin();
  origin_.set_priority(version.priority());
  for (const Manifest::File& file : manifest.files()) {
    if (file.has_origin())
      (merged_origins_[file.header().path()] = file.origin())
          .set_priority(version.priority());
  }
}

const v1::Origin& VersionChange::OriginOf(const ResultRow& row) const {
  if (merged_origins_.empty()) return origin_;
  const auto found = merged_origins_.find(*row.file);
  return found == merged_origins_.end() ? origin_ : found->second;
}

absl::Status VersionChange::ListKeys(const Reader& reader, ResultRows rows) {
  rows_ = rows;
  verdicts_.resize(rows.size());
  std::vector<KeyRows> own;
  size_t entries = 0;
  Digest digest;
  while (!rows.empty()) {
    digest.Add(rows.front().key);
    digest.Add("\n");
    own.push_back({TakeKey(rows), entries});
    for (ResultRows rest = own.back().rows; !rest.empty(); TakeEntry(rest))
      ++entries;
  }
  effects_.resize(entries);

  ASSIGN_OR_RETURN(const OfferedKeys old, table_.GetOfferedKeys(reader));
  if (old.digest() != digest.Hex()) {
    std::string lines;
    for (const KeyRows& key : own)
      absl::StrAppend(&lines, key.rows.front().key, "\n");
    new_keys_.set_digest(digest.Hex());
    new_keys_.set_frame(Compress(lines));
    if (!old.frame().empty()) {
      ASSIGN_OR_RETURN(old_keys_, Decompress(old.frame(), kMostFrameBytes));
    }
  }
  auto next = own.begin();
  const auto take_next = [&] {
    keys_.push_back(next->rows.front().key);
    rows_by_key_.push_back(*next++);
  };
  for (const absl::string_view key :
       absl::StrSplit(old_keys_, '\n', absl::SkipEmpty())) {
    while (next != own.end() && next->rows.front().key <= key) take_next();
    if (!keys_.empty() && keys_.back() == key) continue;
    keys_.push_back(key);
    rows_by_key_.emplace_back();
  }
  while (next != own.end()) take_next();
  return absl::OkStatus();
}

int VersionChange::Apply(size_t index, const Resolver& resolve,
                         KeyRecord& record) {
  KeyRows& key = rows_by_key_[index];
  if (!key.rows.empty()) PrefetchAfter(key.rows.data() - rows_.data(), rows_);
  int changed = 0;
  int offered = 0;
  const uint64_t now = record.version();
  for (ResultRows rows = key.rows; !rows.empty(); ++offered) {
    EntryRecord& entry = FindOrAddEntry(record, *rows.front().environment);
    const size_t place = key.first_effect + offered;
    if (Offer(TakeEntry(rows), place, now, resolve, entry)) ++changed;
    // A place that is restored may come from a server whose clock is ahead.
    record.set_version(std::max(record.version(), effects_[place].sequence));
  }
  key.removed = 0;
  if (record.entries_size() > offered)
    changed += RemoveOthers(key, resolve, record);
  return changed;
}

bool VersionChange::Offer(ResultRows rows, size_t place, uint64_t now,
                          const Resolver& resolve, EntryRecord& entry) {
  const ResultRow* best = rows.size() == 1 ? nullptr : BestRow(rows);
  if (best == nullptr) best = rows.data();
  absl::InlinedVector<const ResultRow*, kRowsPerEntry> kept = {best};
  for (const ResultRow& row : rows) {
    if (&row != best && kept.size() < kRowsPerEntry) kept.push_back(&row);
  }
  const std::optional<std::string> old_config = ServedConfig(entry);
  const auto [first, end] = OffersOf(bundle_, entry);
  Place(*best, first == end ? nullptr : &entry.offers(first), place, now);
  Effect& effect = effects_[place];

  Submissions& offers = *entry.mutable_offers();
  bool changed = UpdateRequirements(rows, offers.size() > end - first,
                                    *entry.mutable_environment());
  changed |=
      UpdateFailures(kept.size() < rows.size() ? rows : ResultRows(), entry);
  if (!std::equal(offers.begin() + first, offers.begin() + end, kept.begin(),
                  kept.end(), [&](const auto& offer, const ResultRow* row) {
                    return IsCurrent(offer, *row, effect);
                  })) {
    changed = true;
    const bool has_won = effect.kind == Kind::kRepeated && offers[first].won();
    if (effect.kind == Kind::kChanged) Supersede(first, entry);
    offers.DeleteSubrange(first, end - first);
    for (const ResultRow* row : kept) {
      v1::Submission& offer = *offers.Add();
      *offer.mutable_measurement() = *row->measurement;
      *offer.mutable_origin() = OriginOf(*row);
      offer.mutable_origin()->set_mode(effect.mode);
      offer.set_file(*row->file);
      offer.set_sequence(effect.sequence);
      offer.set_won(has_won && row == best);
    }
    if (offers.size() > 1) {
      std::stable_sort(offers.pointer_begin(), offers.pointer_end(),
                       [](const v1::Submission* a, const v1::Submission* b) {
                         return a->sequence() < b->sequence();
                       });
    }
    Submissions& history = *entry.mutable_history();
    history.erase(std::remove_if(history.begin(), history.end(),
                                 [&](const v1::Submission& past) {
                                   return past.sequence() == effect.sequence &&
                                          past.origin().bundle() == bundle_;
                                 }),
                  history.end());
  }
  if (changed) {
    resolve(entry);
    Trim(resolve, entry);
  }

  for (const ResultRow& row : rows) {
    verdicts_[&row - rows_.data()] =
        VerdictOn(*row.measurement, &row == best, old_config, entry);
  }
  const v1::Submission* winner = WinnerOf(entry);
  if (verdicts_[best - rows_.data()] == v1::VERDICT_OUTRANKED &&
      winner != nullptr && SourceOf(*winner) != bundle_)
    effect.outranked_by = SourceOf(*winner);
  return changed;
}

void VersionChange::Place(const ResultRow& best, const v1::Submission* old,
                          size_t place, uint64_t now) {
  Effect& effect = effects_[place] = {};
  effect.kind = old == nullptr ? Kind::kAdded
                : SameResult(old->measurement(), *best.measurement)
                    ? Kind::kRepeated
                    : Kind::kChanged;
  const auto stored = static_cast<int>(place);
  if (stored < stored_arrivals_.modes_size()) {
    effect.mode = stored_arrivals_.modes(stored);
    effect.sequence = stored_arrivals_.sequences(stored);
  } else if (replaced_paths_.contains(*best.file)) {
    effect.mode = v1::MODE_REPLACE;
    effect.sequence = now;
  } else if (effect.kind == Kind::kRepeated) {
    effect.mode = old->origin().mode();
    effect.sequence = old->sequence();
  } else {
    // A version from format 1 has only its time to go by.
    effect.mode = OriginOf(best).mode();
    effect.sequence = is_push_ ? now : origin_.unix_seconds() * 1'000'000;
  }
}

// An offer that passes keeps the origin of the version that brought it, so a
// push writes only what has changed.
bool VersionChange::IsCurrent(const v1::Submission& offer, const ResultRow& row,
                              const Effect& effect) const {
  const v1::Origin& had = offer.origin();
  const v1::Origin& origin = OriginOf(row);
  return offer.sequence() == effect.sequence && had.mode() == effect.mode &&
         offer.revoked_by().empty() && offer.file() == *row.file &&
         had.bundle_version() <= origin.bundle_version() &&
         had.priority() == origin.priority() &&
         had.writer() == origin.writer() &&
         SameRow(offer.measurement(), *row.measurement);
}

bool VersionChange::UpdateFailures(ResultRows rows, EntryRecord& entry) const {
  auto& failures = *entry.mutable_failures();
  std::vector<uint64_t> had;
  std::vector<uint64_t> has;
  for (const EntryRecord::Failure& each : failures) {
    if (each.bundle() == bundle_) had.push_back(each.config_hash());
  }
  for (const ResultRow& row : rows) {
    ForEachFailedConfig(*row.measurement, [&](absl::string_view config) {
      has.push_back(ConfigHash(config));
    });
  }
  if (had == has) return false;
  failures.erase(std::remove_if(failures.begin(), failures.end(),
                                [&](const EntryRecord::Failure& each) {
                                  return each.bundle() == bundle_;
                                }),
                 failures.end());
  for (const uint64_t hash : has) {
    EntryRecord::Failure& added = *failures.Add();
    added.set_config_hash(hash);
    added.set_bundle(bundle_);
  }
  return true;
}

// A result that only moves to another toolchain counts as changed.
int VersionChange::RemoveOthers(KeyRows& key, const Resolver& resolve,
                                KeyRecord& record) {
  std::vector<const Environment*> offered;
  for (ResultRows rows = key.rows; !rows.empty();)
    offered.push_back(TakeEntry(rows).front().environment);
  int changed = 0;
  for (EntryRecord& entry : *record.mutable_entries()) {
    const auto [first, end] = OffersOf(bundle_, entry);
    if (first == end) continue;
    const Environment old = Environment::FromCanonical(entry.environment());
    if (std::any_of(offered.begin(), offered.end(),
                    [&](const auto* each) { return each->id() == old.id(); }))
      continue;
    Supersede(first, entry);
    entry.mutable_offers()->DeleteSubrange(first, end - first);
    UpdateFailures({}, entry);
    resolve(entry);
    Trim(resolve, entry);
    ++changed;
    size_t i = 0;
    while (i < offered.size() &&
           !(effects_[key.first_effect + i].kind == Kind::kAdded &&
             offered[i]->effective_units() == old.effective_units() &&
             offered[i]->proto().device() == old.proto().device()))
      ++i;
    if (i < offered.size()) {
      effects_[key.first_effect + i].kind = Kind::kChanged;
    } else {
      ++key.removed;
    }
  }
  DropEmptyEntries(record);
  return changed;
}

void VersionChange::Finish(Batch& batch) const {
  if (!new_keys_.digest().empty()) table_.PutOfferedKeys(new_keys_, batch);
}

v1::Counts VersionChange::Count() const {
  v1::Counts counts;
  for (const v1::Verdict verdict : verdicts_) Tally(verdict, counts);
  counts.set_changed(std::count_if(
      effects_.begin(), effects_.end(),
      [](const Effect& each) { return each.kind == Kind::kChanged; }));
  for (const KeyRows& key : rows_by_key_)
    counts.set_removed(counts.removed() + key.removed);
  return counts;
}

std::string VersionChange::PackArrivals() const {
  Arrivals arrivals;
  for (const Effect& effect : effects_) {
    arrivals.add_sequences(effect.sequence);
    arrivals.add_modes(effect.mode);
  }
  return Compress(arrivals.SerializeAsString());
}

}  // namespace tunebank
