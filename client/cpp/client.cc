#include "client/cpp/client.h"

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
      breaker_(options_.timeout, options_.pause,
               std::bind_front(&Client::Probe, this)) {}

std::string Client::GetOrTune(const Selector& selector,
                              absl::FunctionRef<v1::Measurement()> tune) {
  const absl::StatusOr<Answers> stored =
      Lookup({&selector, 1}, OnOutage::kRetry);
  if (stored.ok() && !stored->config(0).empty())
    return std::string(stored->config(0));

  Lease lease(selector, [this](const v1::LeaseRequest& request) {
    return Guarded<v1::LeaseResponse>(
        "Lease",
        [&](Connection& connection) { return connection.Call(request); },
        OnOutage::kRetry);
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
  const absl::StatusOr<v1::PutResponse> reply =
      Put(selector, own, v1::MODE_KEEP, OnOutage::kRetry);
  return reply.ok() && reply->has_winner()
             ? reply->winner().measurement().config()
             : own.config();
}

absl::StatusOr<v1::Answer> Client::Lookup(const Selector& selector) {
  ASSIGN_OR_RETURN(const Answers answers, Lookup({&selector, 1}));
  return answers.Unpack(0);
}

absl::StatusOr<Answers> Client::Lookup(absl::Span<const Selector> selectors) {
  return Lookup(selectors, OnOutage::kFail);
}

absl::StatusOr<Answers> Client::Lookup(absl::Span<const Selector> selectors,
                                       OnOutage on_outage) {
  return Guarded<Answers>(
      "Lookup",
      [&](Connection& connection) {
        return connection.Lookup(selectors, options_.fallback);
      },
      on_outage);
}

absl::StatusOr<v1::PutResponse> Client::Put(const Selector& selector,
                                            v1::Measurement measurement,
                                            v1::Mode mode) {
  return Put(selector, std::move(measurement), mode, OnOutage::kFail);
}

absl::StatusOr<v1::PutResponse> Client::Put(const Selector& selector,
                                            v1::Measurement measurement,
                                            v1::Mode mode, OnOutage on_outage) {
  if (!distortion_.empty()) measurement.set_distorted_by(distortion_);
  RETURN_IF_ERROR(Canonicalize(measurement));
  v1::PutRequest request;
  selector.AddTo(request);
  *request.mutable_measurement() = std::move(measurement);
  return Guarded<v1::PutResponse>(
      "Put",
      [&](Connection& connection) {
        // A retry keeps its id.
        if (!request.has_options())
          *request.mutable_options() = connection.NewWriteOptions(mode);
        return connection.Call(request);
      },
      on_outage);
}

absl::StatusOr<v1::Suggestions> Client::Suggest(const Selector& selector,
                                                uint32_t limit) {
  v1::SuggestRequest request;
  selector.AddTo(request);
  request.set_limit(limit);
  return Guarded<v1::Suggestions>("Suggest", [&](Connection& connection) {
    return connection.Call(request);
  });
}

absl::StatusOr<v1::Explanation> Client::Explain(const Selector& selector) {
  v1::ExplainRequest request;
  selector.AddTo(request);
  request.set_allow_fallback(options_.fallback == Fallback::kAllow);
  return Guarded<v1::Explanation>("Explain", [&](Connection& connection) {
    return connection.Call(request);
  });
}

absl::StatusOr<Bundle> Client::FetchBundle(absl::string_view ref) {
  ASSIGN_OR_RETURN(const v1::BundleRef parsed, ParseBundleRef(ref));
  return Guarded<Bundle>("FetchBundle", [&](Connection& connection) {
    return Bundle::Fetch(connection, parsed);
  });
}

template <typename Result>
absl::StatusOr<Result> Client::Guarded(const std::string& kind,
                                       Call<Result> call, OnOutage on_outage) {
  const auto attempt = [&]() -> absl::StatusOr<Result> {
    RETURN_IF_ERROR(breaker_.Check(kind));
    const absl::Time started = absl::Now();
    const auto connection = Connect();
    absl::StatusOr<Result> result =
        connection.ok() ? call(**connection) : connection.status();
    if (connection.ok() && ServerAnswered(result.status())) {
      breaker_.NoteAnswer(kind);
    } else {
      breaker_.NoteFailure(kind, started, result.status());
    }
    if (!connection.ok() || IsServersFault(result.status()))
      WarnOnce(result.status());
    return result;
  };
  absl::StatusOr<Result> result = attempt();
  if (on_outage == OnOutage::kRetry && !ServerAnswered(result.status()) &&
      breaker_.AwaitRecovery())
    return attempt();
  return result;
}

absl::StatusOr<std::shared_ptr<Connection>> Client::Connect() {
  const absl::MutexLock lock(&mutex_);
  if (connection_ != nullptr) return connection_;
  ASSIGN_OR_RETURN(const Endpoint endpoint, options_.endpoint.has_value()
                                                ? *options_.endpoint
                                                : Endpoint::FromEnvironment());
  ASSIGN_OR_RETURN(
      connection_,
      Connection::Open(endpoint, {.call = options_.timeout,
                                  .fetch = options_.fetch_timeout}));
  return connection_;
}

bool Client::Probe(bool is_first, const std::stop_token& stop) {
  // The old connection knows which server to try next. But gRPC would soon wait
  // long between its attempts to connect, which a new one does not.
  if (!is_first) {
    const absl::MutexLock lock(&mutex_);
    connection_ = nullptr;
  }
  const auto connection = Connect();
  return connection.ok() && (*connection)->Ping(stop).ok();
}

void Client::WarnOnce(const absl::Status& failure) {
  if (warned_.exchange(true)) return;
  const std::string warning =
      absl::StrCat("tunebank: tuning locally: ", Printable(failure.message()));
  if (options_.warn) {
    options_.warn(warning);
  } else {
    std::fprintf(stderr, "%s\n", warning.c_str());
  }
}

}  // namespace tunebank
