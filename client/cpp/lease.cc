#include "client/cpp/lease.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "proto/match.h"
#include "util/random.h"

namespace tunebank {
namespace {

constexpr absl::Duration kShortestPoll = absl::Milliseconds(5);
constexpr absl::Duration kLongestPoll = absl::Milliseconds(250);

// No thread waits while it holds a lease, so there can be no deadlock.
thread_local bool holds_a_lease = false;

}  // namespace

Lease::Lease(const Selector& selector, Caller call) : call_(std::move(call)) {
  selector.AddTo(request_);
  request_.set_holder(RandomHex(8));
}

Lease::~Lease() {
  if (!renewer_.joinable()) return;
  released_.Notify();
  renewer_.join();
  holds_a_lease = false;
  request_.set_release(true);
  call_(request_).IgnoreError();  // It runs out by itself too.
}

v1::Answer Lease::Await(absl::Duration patience) {
  const absl::Time start = absl::Now();
  while (!holds_a_lease) {
    absl::StatusOr<v1::LeaseResponse> reply = call_(request_);
    if (!reply.ok()) break;
    if (IsHit(reply->answer())) return reply->answer();
    if (reply->granted()) {
      holds_a_lease = true;
      const auto period =
          std::max(kLongestPoll, absl::Milliseconds(reply->renew_within_ms()));
      renewer_ = std::thread([this, period] {
        while (!released_.WaitForNotificationWithTimeout(period))
          call_(request_).IgnoreError();
      });
      break;
    }
    const absl::Duration waited = absl::Now() - start;
    if (waited >= patience) break;
    absl::SleepFor(std::clamp(waited / 10, kShortestPoll, kLongestPoll));
  }
  return {};
}

}  // namespace tunebank
