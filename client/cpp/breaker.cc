#include "client/cpp/breaker.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"

namespace tunebank {
namespace {

// An outage is waited out for this many timeouts from the failed call's start,
// so that a job loses less than two; and never for longer than kLongestWait.
constexpr double kTimeoutsToWait = 1.8;
constexpr absl::Duration kLongestWait = absl::Milliseconds(1800);
constexpr absl::Duration kShortestProbeInterval = absl::Milliseconds(50);
constexpr int kMostDoublings = 4;

}  // namespace

Breaker::Breaker(absl::Duration timeout, absl::Duration pause, Probe probe)
    : timeout_(timeout), pause_(pause), probe_(std::move(probe)) {}

Breaker::~Breaker() {
  const absl::MutexLock lock(&mutex_);
  closing_ = true;
}

absl::Status Breaker::Check(const std::string& kind) const {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [paused, pause] : pauses_) {
    if ((paused.empty() || paused == kind) && absl::Now() < pause.until)
      return pause.failure;
  }
  return outage_;
}

void Breaker::NoteAnswer(const std::string& kind) {
  const absl::MutexLock lock(&mutex_);
  has_answered_ = true;
  strikes_.erase(kind);
}

void Breaker::NoteFailure(const std::string& kind, absl::Time started,
                          const absl::Status& failure) {
  const absl::MutexLock lock(&mutex_);
  // Calls that were in flight together count as one failure.
  if (!outage_.ok() || started < recovered_at_) return;
  outage_ = failure;
  // A server that refuses the very first call is not restarting.
  wait_until_ = has_answered_ || absl::IsDeadlineExceeded(failure)
                    ? std::min(started + kTimeoutsToWait * timeout_,
                               absl::Now() + kLongestWait)
                    : absl::InfinitePast();
  // The last watcher has ended its outage, so it needs the mutex no more.
  watcher_ = std::jthread(
      [this, kind](const std::stop_token& stop) { Watch(stop, kind); });
}

bool Breaker::AwaitRecovery() const {
  const absl::MutexLock lock(&mutex_);
  return mutex_.AwaitWithDeadline(absl::Condition(&outage_, &absl::Status::ok),
                                  wait_until_);
}

void Breaker::Watch(const std::stop_token& stop, const std::string& kind) {
  const absl::Time start = absl::Now();
  bool is_first = true;
  for (; !probe_(is_first, stop); is_first = false) {
    const absl::Duration interval = std::min(
        pause_, std::max(kShortestProbeInterval, (absl::Now() - start) / 10));
    const absl::MutexLock lock(&mutex_);
    if (mutex_.AwaitWithTimeout(absl::Condition(&closing_), interval)) return;
  }
  const absl::MutexLock lock(&mutex_);
  if (is_first) CountStrike(kind);
  outage_ = absl::OkStatus();
  recovered_at_ = absl::Now();
}

void Breaker::CountStrike(const std::string& kind) {
  const int doublings = ++strikes_[kind] - 2;
  if (doublings < 0) return;
  pauses_[absl::IsDeadlineExceeded(outage_) ? "" : kind] = {
      outage_,
      absl::Now() + pause_ * (1 << std::min(doublings, kMostDoublings))};
}

}  // namespace tunebank
