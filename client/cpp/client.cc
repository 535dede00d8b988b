#include "client/cpp/client.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/lease.h"
#include "proto/debug_switches.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kLongestPause = 16;  // Times the first.

// A server that only refuses writes is still worth reading from.
bool ServerAnswered(const absl::Status& status) {
  return !IsServersFault(status) || absl::IsPermissionDenied(status) ||
         absl::IsResourceExhausted(status);
}

}  // namespace

Client::Client() : Client(Options()) {}

Client::Client(Options options)
    : options_(std::move(options)),
      distortion_(FindDistortion(CurrentVariables())),
      next_pause_(options_.pause) {}

std::string Client::GetOrTune(const Selector& selector,
                              absl::FunctionRef<v1::Measurement()> tune) {
  const v1::Answer stored = Lookup(selector).value_or(v1::Answer());
  if (IsHit(stored)) return stored.config();

  Lease lease(selector, [this](const v1::LeaseRequest& request) {
    return Guarded<v1::LeaseResponse>(
        [&](Connection& connection) { return connection.Call(request); });
  });
  // Nobody should wait for a result that cannot win.
  if (distortion_.empty()) {
    const v1::Answer awaited = lease.Await(options_.patience);
    if (IsHit(awaited)) return awaited.config();
  }

  const absl::Time start = absl::Now();
  v1::Measurement own = tune();
  if (own.tuning_seconds() == 0)
    own.set_tuning_seconds(
        static_cast<float>(absl::ToDoubleSeconds(absl::Now() - start)));
  const absl::StatusOr<v1::PutResponse> reply = Put(selector, own);
  return reply.ok() && reply->has_winner()
             ? reply->winner().measurement().config()
             : own.config();
}

absl::StatusOr<v1::Answer> Client::Lookup(const Selector& selector) {
  ASSIGN_OR_RETURN(const Answers answers, Lookup({&selector, 1}));
  return answers.Unpack(0);
}

absl::StatusOr<Answers> Client::Lookup(absl::Span<const Selector> selectors) {
  return Guarded<Answers>([&](Connection& connection) {
    return connection.Lookup(selectors, options_.fallback);
  });
}

absl::StatusOr<v1::PutResponse> Client::Put(const Selector& selector,
                                            v1::Measurement measurement,
                                            v1::Mode mode) {
  if (!distortion_.empty()) measurement.set_distorted_by(distortion_);
  RETURN_IF_ERROR(Canonicalize(measurement));
  v1::PutRequest request;
  selector.AddTo(request);
  *request.mutable_measurement() = std::move(measurement);
  return Guarded<v1::PutResponse>([&](Connection& connection) {
    *request.mutable_options() = connection.NewWriteOptions(mode);
    return connection.Call(request);
  });
}

absl::StatusOr<v1::Suggestions> Client::Suggest(const Selector& selector,
                                                uint32_t limit) {
  v1::SuggestRequest request;
  selector.AddTo(request);
  request.set_limit(limit);
  return Guarded<v1::Suggestions>(
      [&](Connection& connection) { return connection.Call(request); });
}

absl::StatusOr<v1::Explanation> Client::Explain(const Selector& selector) {
  v1::ExplainRequest request;
  selector.AddTo(request);
  request.set_allow_fallback(options_.fallback == Fallback::kAllow);
  return Guarded<v1::Explanation>(
      [&](Connection& connection) { return connection.Call(request); });
}

absl::StatusOr<Bundle> Client::FetchBundle(absl::string_view ref) {
  ASSIGN_OR_RETURN(const v1::BundleRef parsed, ParseBundleRef(ref));
  return Guarded<Bundle>([&](Connection& connection) {
    return Bundle::Fetch(connection, parsed);
  });
}

template <typename Result>
absl::StatusOr<Result> Client::Guarded(
    absl::FunctionRef<absl::StatusOr<Result>(Connection&)> call) {
  absl::StatusOr<std::shared_ptr<Connection>> connection;
  {
    const absl::MutexLock lock(&mutex_);
    connection = Connect();
  }
  if (!connection.ok()) {
    WarnOnce(connection.status());
    return connection.status();
  }

  absl::StatusOr<Result> result = call(**connection);
  const bool answered = ServerAnswered(result.status());
  {
    const absl::MutexLock lock(&mutex_);
    // Calls that were in flight together count as one failure.
    if (connection_ == *connection && answered) {
      failure_ = absl::OkStatus();
      next_pause_ = options_.pause;
    } else if (connection_ == *connection) {
      Pause(result.status());
    }
  }
  if (IsServersFault(result.status())) WarnOnce(result.status());
  return result;
}

absl::StatusOr<std::shared_ptr<Connection>> Client::Connect() {
  if (failure_.ok() && connection_ != nullptr) return connection_;
  // After a failure, a connection means that another call is trying again.
  if (!failure_.ok() &&
      (connection_ != nullptr || absl::Now() < paused_until_)) {
    return failure_;
  }
  const auto open = [this]() -> absl::StatusOr<std::unique_ptr<Connection>> {
    ASSIGN_OR_RETURN(const Endpoint endpoint,
                     options_.endpoint.has_value()
                         ? *options_.endpoint
                         : Endpoint::FromEnvironment());
    return Connection::Open(
        endpoint, {.call = options_.timeout, .fetch = options_.fetch_timeout});
  };
  absl::StatusOr<std::unique_ptr<Connection>> opened = open();
  if (!opened.ok()) {
    Pause(opened.status());
    return failure_;
  }
  connection_ = *std::move(opened);
  return connection_;
}

void Client::Pause(const absl::Status& failure) {
  failure_ = failure;
  connection_ = nullptr;
  paused_until_ = absl::Now() + next_pause_;
  next_pause_ = std::min(2 * next_pause_, kLongestPause * options_.pause);
}

void Client::WarnOnce(const absl::Status& failure) {
  {
    const absl::MutexLock lock(&mutex_);
    if (std::exchange(warned_, true)) return;
  }
  const std::string warning =
      absl::StrCat("tunebank: tuning locally: ", Printable(failure.message()));
  if (options_.warn) {
    options_.warn(warning);
  } else {
    std::fprintf(stderr, "%s\n", warning.c_str());
  }
}

}  // namespace tunebank
