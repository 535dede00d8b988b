#include "server/core/usage.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/arch.h"
#include "proto/key.h"
#include "proto/limits.h"
#include "storage/counters.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Lookups in further namespaces go uncounted.
constexpr size_t kCountedNamespaces = 1000;
// The tallier wakes when the queue has this much, or once a second.
constexpr size_t kQueueBytesToWake = limits::kMiB;
// If it falls this far behind, lookups help it.
constexpr size_t kQueueBytesToHelp = 16 * limits::kMiB;

std::string KernelLabel(absl::string_view start_of_key) {
  const KeyParts key = KeyParts::Decode(start_of_key);
  return absl::StrCat(CanonicalProducer(key.producer).value_or(""), " ",
                      absl::StripAsciiWhitespace(key.kernel));
}

std::string ArchLabel(absl::string_view arch) {
  const absl::StatusOr<Target> target = ParseTarget(arch);
  return target.ok() ? target->arch : kUnknownArch;
}

void AddToHistory(uint64_t hits, uint64_t misses,
                  std::deque<v1::Stats::Minute>& history) {
  constexpr int64_t kDaySeconds = 86'400;
  const int64_t minute = absl::ToUnixSeconds(absl::Now()) / 60 * 60;
  if (history.empty() || history.back().unix_seconds() < minute)
    history.emplace_back().set_unix_seconds(minute);
  while (history.front().unix_seconds() <= minute - kDaySeconds)
    history.pop_front();
  history.back().set_hits(history.back().hits() + hits);
  history.back().set_misses(history.back().misses() + misses);
}

}  // namespace

Usage::Usage(const Reader& reader, Demand& demand)
    : reader_(reader), demand_(demand) {
  tallier_ = std::thread([this] {
    for (bool stop = false; !stop; Drain()) {
      demand_.StoreIfDue();
      const absl::MutexLock lock(&queue_mutex_);
      queue_mutex_.AwaitWithTimeout(absl::Condition(this, &Usage::HasWork),
                                    absl::Seconds(1));
      stop = stopping_;
    }
    demand_.Store();
  });
}

Usage::~Usage() {
  {
    const absl::MutexLock lock(&queue_mutex_);
    stopping_ = true;
  }
  tallier_.join();
}

bool Usage::HasWork() const {
  return stopping_ || queue_.keys.size() >= kQueueBytesToWake;
}

void Usage::CountLookups(const Caller& caller,
                         absl::Span<const absl::string_view> keys,
                         absl::Span<const LookupOutcome> outcomes,
                         absl::Span<const Environment* const> environments) {
  if (keys.empty()) return;
  const absl::string_view job =
      absl::string_view(caller.job).substr(0, limits::kNameBytes);
  bool is_behind = false;
  {
    const absl::MutexLock lock(&queue_mutex_);
    std::vector<Queue::Run>& runs = queue_.runs;
    const auto continues_run = [&](const Environment* environment) {
      if (runs.empty() || runs.back().name_space != caller.name_space ||
          runs.back().job != job)
        return false;
      const std::optional<Environment>& last = runs.back().environment;
      return environment == nullptr
                 ? !last.has_value()
                 : last.has_value() && last->id() == environment->id();
    };
    for (size_t i = 0; i < keys.size(); ++i) {
      const Environment* environment =
          environments.empty() ? nullptr : environments[i];
      if ((i == 0 ||
           (environment != nullptr && environment != environments[i - 1])) &&
          !continues_run(environment)) {
        runs.push_back({caller.name_space, std::string(job),
                        environment == nullptr ? std::nullopt
                                               : std::optional(*environment),
                        queue_.keys.size(), queue_.key_sizes.size()});
        queue_.run_bytes +=
            sizeof(Queue::Run) +
            (environment == nullptr ? 0 : environment->EstimatedBytes());
      }
      ++runs.back().count;
      queue_.keys.append(keys[i].data(), keys[i].size());
      queue_.key_sizes.push_back(keys[i].size());
    }
    queue_.outcomes.insert(queue_.outcomes.end(), outcomes.begin(),
                           outcomes.end());
    is_behind = queue_.keys.size() + queue_.run_bytes >= kQueueBytesToHelp;
  }
  if (is_behind) Drain();
}

// By spelling; names are made canonical only when they are read.
void Usage::Tally(const Queue& queue, const Queue::Run& run, Tallies& tallies) {
  LookupTally total;
  std::vector<absl::string_view> missed;
  absl::string_view arch;
  LookupTally* of_arch = nullptr;
  size_t start = run.first_byte;
  for (size_t i = run.first; i < run.first + run.count;
       start += queue.key_sizes[i++]) {
    const absl::string_view key(queue.keys.data() + start, queue.key_sizes[i]);
    if (of_arch == nullptr || !absl::EndsWith(key, arch)) {
      arch = key.substr(key.rfind('\0'));
      of_arch = &tallies.by_arch[arch.substr(1)];
    }
    of_arch->Add(queue.outcomes[i]);
    tallies.by_kernel[key.substr(0, key.find('\0', key.find('\0') + 1))].Add(
        queue.outcomes[i]);
    total.Add(queue.outcomes[i]);
    if (queue.outcomes[i].reason != v1::REASON_NONE) missed.push_back(key);
  }
  if (run.environment.has_value())
    demand_.CountMisses(run.name_space, *run.environment, missed);
  tallies.total.Add(total);
  AddToHistory(run.count - missed.size(), missed.size(), tallies.history);
  tallies.by_job[run.job].Add(total);
}

void Usage::Drain() {
  const absl::MutexLock lock(&tally_mutex_);
  {
    const absl::MutexLock queue_lock(&queue_mutex_);
    std::swap(queue_, draining_);
  }
  for (const Queue::Run& run : draining_.runs) {
    if (by_namespace_.size() < kCountedNamespaces ||
        by_namespace_.contains(run.name_space)) {
      Tally(draining_, run, by_namespace_[run.name_space]);
    }
  }
  draining_.run_bytes = 0;
  draining_.key_sizes.clear();
  draining_.runs.clear();
  draining_.keys.clear();
  draining_.outcomes.clear();
}

LookupTally Usage::Total() {
  Drain();
  const absl::MutexLock lock(&tally_mutex_);
  LookupTally total;
  for (const auto& each : by_namespace_) total.Add(each.second.total);
  return total;
}

absl::StatusOr<v1::Stats> Usage::GetStats(const Caller& caller) {
  ASSIGN_OR_RETURN(v1::Stats stats, ReadCounters(reader_, caller.name_space));
  if (caller.CheckEverywhere(v1::ROLE_READ).ok())
    stats.set_redis_refusals(refusals_);
  Drain();
  const absl::MutexLock lock(&tally_mutex_);
  const auto found = by_namespace_.find(caller.name_space);
  if (found == by_namespace_.end()) return stats;
  *stats.mutable_lookups() = found->second.total.ToProto("");
  stats.set_hits(stats.lookups().hits());
  stats.set_misses(stats.lookups().misses());
  stats.mutable_history()->Add(found->second.history.begin(),
                               found->second.history.end());
  found->second.by_arch.AddTo(*stats.mutable_by_arch(), ArchLabel);
  found->second.by_kernel.AddTo(*stats.mutable_by_kernel(), KernelLabel);
  found->second.by_job.AddTo(
      *stats.mutable_by_job(), [](absl::string_view job) {
        return std::string(job.empty() ? "(unnamed)" : job);
      });
  return stats;
}

}  // namespace tunebank
