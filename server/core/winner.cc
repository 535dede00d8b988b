#include "server/core/winner.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "proto/describe.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "server/core/revocation.h"
#include "storage/entry_table.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// To improve on a winner, a time must be below this share of the winner's.
constexpr double kImprovement = 0.95;
// The most rows of one push that enter one entry's history.
constexpr size_t kRowsPerWrite = 8;

bool MayWin(const EntryRecord& entry, const v1::Measurement& measurement) {
  return !IsDistorted(measurement) && !IsBarred(entry, measurement.config());
}

bool MayWin(const EntryRecord& entry, const v1::Submission& submission) {
  return submission.revoked_by().empty() &&
         MayWin(entry, submission.measurement());
}

bool SameResult(const v1::Measurement& a, const v1::Measurement& b) {
  return a.time_us() == b.time_us() && a.outcome() == b.outcome() &&
         a.config() == b.config() && IsDistorted(a) == IsDistorted(b);
}

// Whether the result at `place` is in the history before it too.
bool IsKnown(const EntryRecord& entry, int place) {
  return std::any_of(entry.history().begin(), entry.history().begin() + place,
                     [&](const v1::Submission& earlier) {
                       return earlier.revoked_by().empty() &&
                              SameResult(earlier.measurement(),
                                         entry.history(place).measurement());
                     });
}

// Whether the history holds all that `measurement` says. A second source of the
// same result is news, because it outlasts a revocation of the first.
bool IsRecorded(const EntryRecord& entry, const v1::Measurement& measurement,
                const v1::Origin& origin) {
  const auto same = [](const v1::Candidate& a, const v1::Candidate& b) {
    return a.SerializeAsString() == b.SerializeAsString();
  };
  const auto& candidates = measurement.candidates();
  int sources = 0;
  for (const v1::Submission& earlier : entry.history()) {
    const auto& known = earlier.measurement().candidates();
    if (!earlier.revoked_by().empty() ||
        !SameResult(earlier.measurement(), measurement) ||
        !(candidates.empty() ||
          std::equal(known.begin(), known.end(), candidates.begin(),
                     candidates.end(), same)))
      continue;
    if (++sources == 2 || (earlier.origin().writer() == origin.writer() &&
                           earlier.origin().bundle() == origin.bundle()))
      return true;
  }
  return false;
}

bool BeatsWinner(const EntryRecord& entry, int place) {
  const v1::Submission* winner = UnpinnedWinnerOf(entry);
  const v1::Submission& contender = entry.history(place);
  if (winner == nullptr || contender.origin().mode() == v1::MODE_REPLACE) {
    return true;
  }
  if (contender.origin().mode() == v1::MODE_KEEP || IsKnown(entry, place)) {
    return false;
  }
  const double standing = winner->measurement().time_us();
  const double time = contender.measurement().time_us();
  return standing == 0 || (time > 0 && time < standing * kImprovement);
}

// From place `first` up to `end`, lets each write's best eligible row contend.
void Contend(EntryRecord& entry, int first, int end) {
  uint64_t contended = 0;
  for (int place = first; place < end; ++place) {
    v1::Submission& submission = *entry.mutable_history(place);
    if (submission.sequence() == contended || !MayWin(entry, submission)) {
      continue;
    }
    contended = submission.sequence();
    if (BeatsWinner(entry, place)) {
      entry.set_winner(place + 1);
      submission.set_won(true);
    }
  }
}

// The newest pin that may win holds.
void ChoosePin(EntryRecord& entry) {
  int place = entry.pins_size();
  while (place > 0 && !MayWin(entry, entry.pins(place - 1))) --place;
  entry.set_pin(place);
}

// Bars what `measurement` reports as failed. Returns whether any was new.
bool BarFailures(const v1::Measurement& measurement, EntryRecord& entry) {
  auto& barred = *entry.mutable_barred();
  const int before = barred.size();
  ForEachFailedConfig(measurement, [&](absl::string_view config) {
    barred.Add(ConfigHash(config));
  });
  if (barred.size() == before) return false;
  std::sort(barred.begin(), barred.end());
  barred.erase(std::unique(barred.begin(), barred.end()), barred.end());
  return barred.size() != before;
}

// If the winner is barred, the history up to `end` gives the next.
void ReplaceBarredWinner(EntryRecord& entry, int end) {
  const v1::Submission* winner = UnpinnedWinnerOf(entry);
  if (winner == nullptr || MayWin(entry, *winner)) return;
  entry.clear_winner();
  Contend(entry, 0, end);
}

// Drops old losers first, because past winners are what the entry falls back
// on; and then those whose writer has won since, so that one writer's flood
// cannot wash out the others'.
void TrimHistory(EntryRecord& entry, uint64_t newest_sequence) {
  auto& history = *entry.mutable_history();
  const auto is_old_loser = [&](const v1::Submission& each) {
    return !each.won() && each.sequence() != newest_sequence;
  };
  const auto is_not_the_winner = [&](const v1::Submission& each) {
    return &each != UnpinnedWinnerOf(entry);
  };
  const auto has_won_since = [&](const v1::Submission& each) {
    return is_not_the_winner(each) &&
           std::any_of(
               history.begin(), history.end(),
               [&](const v1::Submission& later) {
                 return later.won() && later.sequence() > each.sequence() &&
                        later.origin().writer() == each.origin().writer();
               });
  };
  while (history.size() > limits::kHistory) {
    auto dropped = std::find_if(history.begin(), history.end(), is_old_loser);
    if (dropped == history.end())
      dropped = std::find_if(history.begin(), history.end(), has_won_since);
    if (dropped == history.end())
      dropped = std::find_if(history.begin(), history.end(), is_not_the_winner);
    if (dropped - history.begin() < entry.winner()) {
      entry.set_winner(entry.winner() - 1);
    }
    history.erase(dropped);
  }
}

// Adds the best of `rows` to the history, where `contender` (null if none may
// win) contends. Returns false, having done nothing, if none is news.
bool Record(ResultRows rows, const ResultRow* contender,
            const v1::Origin& origin, uint64_t sequence, EntryRecord& entry) {
  absl::InlinedVector<const ResultRow*, kRowsPerWrite> kept;
  if (contender != nullptr) kept.push_back(contender);
  for (const ResultRow& row : rows) {
    if (&row != contender && kept.size() < kRowsPerWrite) kept.push_back(&row);
  }
  const int first = entry.history_size();
  const bool replaces =
      contender != nullptr && origin.mode() == v1::MODE_REPLACE;
  if (!replaces && std::all_of(kept.begin(), kept.end(), [&](const auto* row) {
        return IsRecorded(entry, *row->measurement, origin);
      })) {
    return false;
  }
  for (const ResultRow* row : kept) {
    v1::Submission& submission = *entry.add_history();
    *submission.mutable_measurement() = *row->measurement;
    *submission.mutable_origin() = origin;
    submission.set_file(*row->file);
    submission.set_sequence(sequence);
  }
  Contend(entry, first, entry.history_size());
  TrimHistory(entry, sequence);
  return true;
}

bool IsRepeat(const EntryRecord& entry, const v1::Origin& origin) {
  return !origin.id().empty() &&
         std::any_of(entry.history().begin(), entry.history().end(),
                     [&](const v1::Submission& earlier) {
                       return earlier.origin().id() == origin.id();
                     });
}

bool SubmitUnbanned(ResultRows rows, const v1::Origin& origin,
                    uint64_t sequence, EntryRecord& entry,
                    absl::FunctionRef<void(v1::Verdict)> report) {
  std::optional<std::string> old_config;
  if (const v1::Submission* winner = WinnerOf(entry)) {
    old_config = winner->measurement().config();
  }

  bool changed = false;
  const ResultRow* contender = nullptr;
  if (!IsRepeat(entry, origin)) {
    for (const ResultRow& row : rows) {
      changed |= AddRequirements(row.environment->proto(),
                                 *entry.mutable_environment());
      changed |= BarFailures(*row.measurement, entry);
    }
    ReplaceBarredWinner(entry, entry.history_size());
    ChoosePin(entry);
    const auto* eligible = std::find_if(
        rows.begin(), rows.end(),
        [&](const ResultRow& row) { return MayWin(entry, *row.measurement); });
    if (eligible != rows.end()) contender = eligible;
    changed |= Record(rows, contender, origin, sequence, entry);
  }

  const v1::Submission* winner = WinnerOf(entry);
  for (const ResultRow& row : rows) {
    const std::string& config = row.measurement->config();
    if (IsBarred(entry, row.measurement->config())) {
      report(v1::VERDICT_REJECTED);
    } else if (winner == nullptr || config != winner->measurement().config()) {
      report(v1::VERDICT_OUTRANKED);
    } else if (&row != contender || config == old_config) {
      report(v1::VERDICT_UNCHANGED);
    } else {
      report(old_config.has_value() ? v1::VERDICT_REPLACED : v1::VERDICT_ADDED);
    }
  }
  return changed;
}

std::string WhyItWon(const EntryRecord& entry, const v1::Submission& winner) {
  if (winner.pinned_by() != 0)
    return absl::StrCat("it is pinned, by act ", winner.pinned_by());
  if (winner.origin().mode() == v1::MODE_REPLACE)
    return "it was the last to be stored in replace mode";
  EntryRecord before = entry;
  before.mutable_history()->DeleteSubrange(
      static_cast<int>(entry.winner()) - 1,
      entry.history_size() - static_cast<int>(entry.winner()) + 1);
  Replay(before);
  const v1::Submission* beaten = UnpinnedWinnerOf(before);
  if (beaten == nullptr) return "it was the first result that may win";
  const v1::Measurement& earlier = beaten->measurement();
  if (earlier.time_us() == 0)
    return "the winner before it, " + Quoted(earlier.config()) +
           ", was untimed";
  return absl::StrFormat(
      "it took %.1f%% less time than the winner before it, %s (%s)",
      100 * (1 - winner.measurement().time_us() / earlier.time_us()),
      Quoted(earlier.config()), DescribeResult(earlier));
}

std::string WhyItLost(const EntryRecord& entry, int place) {
  const v1::Submission& loser = entry.history(place);
  const v1::Submission& winner = *WinnerOf(entry);
  const double time = loser.measurement().time_us();
  if (!loser.revoked_by().empty())
    return absl::StrCat("is revoked, by act ", loser.revoked_by(0));
  if (IsBarred(entry, loser.measurement().config()))
    return "has failed, or was incorrect";
  if (IsDistorted(loser.measurement())) return "has a distorted time";
  if (winner.pinned_by() != 0) return "cannot beat a pin";
  if (loser.origin().mode() == v1::MODE_KEEP && !loser.won())
    return "came in keep mode, when there was a winner";
  if (time == 0) return "has no time";
  if (time >= winner.measurement().time_us() * kImprovement &&
      winner.measurement().time_us() != 0) {
    return time < winner.measurement().time_us()
               ? absl::StrFormat("is faster by %.0f%% or less, which is noise",
                                 100 * (1 - kImprovement))
               : "is no faster";
  }
  return "was replaced, and a known result does not contend again";
}

}  // namespace

absl::StatusOr<v1::Origin> MakeOrigin(const Caller& caller,
                                      const v1::WriteOptions& options) {
  RETURN_IF_ERROR(CheckLine("id", options.id(), limits::kNameBytes));
  RETURN_IF_ERROR(CheckLine("writer", options.writer(), limits::kLabelBytes));
  if (!v1::Mode_IsValid(options.mode())) {
    return BadInput("mode ", static_cast<int>(options.mode()), " is unknown");
  }
  v1::Origin origin;
  origin.set_id(options.id());
  origin.set_mode(options.mode());
  origin.set_writer(caller.Signed(options.writer()));
  origin.set_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  return origin;
}

EntryRecord& FindOrAddEntry(KeyRecord& record, const Environment& environment) {
  auto& entries = *record.mutable_entries();
  const auto next = std::partition_point(
      entries.begin(), entries.end(), [&](const EntryRecord& entry) {
        return EnvironmentId(entry.environment()) < environment.id();
      });
  if (next != entries.end() &&
      EnvironmentId(next->environment()) == environment.id()) {
    return *next;
  }
  const auto place = next - entries.begin();
  EntryRecord& entry = *entries.Add();
  *entry.mutable_environment() = environment.proto();
  std::rotate(entries.pointer_begin() + place, entries.pointer_end() - 1,
              entries.pointer_end());
  return entry;
}

bool Submit(ResultRows rows, const v1::Origin& origin, uint64_t sequence,
            EntryRecord& entry, absl::FunctionRef<void(v1::Verdict)> report) {
  if (entry.bans().empty())
    return SubmitUnbanned(rows, origin, sequence, entry, report);
  std::vector<ResultRow> unbanned;
  for (const ResultRow& row : rows) {
    if (IsBanned(entry, *row.measurement)) {
      report(v1::VERDICT_REJECTED);
    } else {
      unbanned.push_back(row);
    }
  }
  return SubmitUnbanned(unbanned, origin, sequence, entry, report);
}

void Replay(EntryRecord& entry) {
  // Each failure takes effect when it did, unless its report is revoked.
  auto& barred = *entry.mutable_barred();
  for (const v1::Submission& each : entry.history()) {
    ForEachFailedConfig(each.measurement(), [&](absl::string_view config) {
      barred.erase(
          std::remove(barred.begin(), barred.end(), ConfigHash(config)),
          barred.end());
    });
  }
  entry.clear_winner();
  const auto& history = entry.history();
  for (int first = 0, end = 0; first < history.size(); first = end) {
    for (; end < history.size() &&
           history[end].sequence() == history[first].sequence();
         ++end) {
      if (history[end].revoked_by().empty())
        BarFailures(history[end].measurement(), entry);
    }
    ReplaceBarredWinner(entry, first);
    Contend(entry, first, end);
  }
  ChoosePin(entry);
}

bool IsBarred(const EntryRecord& entry, absl::string_view config) {
  return !entry.barred().empty() &&
         std::binary_search(entry.barred().begin(), entry.barred().end(),
                            ConfigHash(config));
}

std::vector<std::string> ExplainWinner(const EntryRecord& entry) {
  const v1::Submission* winner = WinnerOf(entry);
  if (winner == nullptr) return {};
  std::vector<std::string> reasons = {WhyItWon(entry, *winner)};
  const v1::Measurement& best = winner->measurement();
  for (int place = entry.history_size() - 1; place >= 0; --place) {
    const v1::Submission& other = entry.history(place);
    const double time = other.measurement().time_us();
    const bool looks_better =
        time > 0 && (best.time_us() == 0 || time < best.time_us());
    if (other.measurement().config() != best.config() &&
        (looks_better || other.sequence() > winner->sequence())) {
      reasons.push_back(absl::StrCat(Quoted(other.measurement().config()), " (",
                                     DescribeResult(other.measurement()), ") ",
                                     WhyItLost(entry, place)));
    }
  }
  return reasons;
}

}  // namespace tunebank
