#ifndef TUNEBANK_CLIENT_CPP_CLIENT_H_
#define TUNEBANK_CLIENT_CPP_CLIENT_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/cpp/breaker.h"
#include "client/cpp/bundle.h"
#include "client/cpp/connection.h"
#include "client/cpp/endpoint.h"
#include "proto/match.h"
#include "proto/packed_lookup.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// The client for compilers. Thread-safe; keep one for the whole process.
//
//   tunebank::Client client;
//   std::string config = client.GetOrTune(selector, [] { return Tune(); });
//
// A hit, a miss and an error are three results, and after the last two a
// compiler tunes for itself. No call outlasts its timeout. When the server
// fails one, the client warns, once in its life, and fails calls at once until
// a background thread finds that the server answers again.
class Client {
 public:
  struct Options {
    // If unset, Endpoint::FromEnvironment.
    std::optional<Endpoint> endpoint;
    absl::Duration timeout = absl::Seconds(1);
    absl::Duration fetch_timeout = absl::Seconds(5);
    // How long a server is left alone that answers probes but keeps failing
    // real calls. Doubles with each further failure, up to 16 times this.
    absl::Duration pause = absl::Seconds(30);
    // How long GetOrTune waits for another client's tuning.
    absl::Duration patience = absl::Minutes(2);
    Fallback fallback = Fallback::kRefuse;
    // If unset, the warning goes to standard error.
    std::function<void(absl::string_view)> warn;
  };

  // Starts nothing until the first call.
  Client();
  explicit Client(Options options);

  // The config to use. On a miss, one client in the fleet calls its `tune` and
  // stores the result, while the others wait for it; all get the same config.
  // If the server fails, and is not back within two timeouts, `tune` is called,
  // so there is no error.
  std::string GetOrTune(const Selector& selector,
                        absl::FunctionRef<v1::Measurement()> tune);

  absl::StatusOr<v1::Answer> Lookup(const Selector& selector);

  // In one call, with one answer for each selector.
  absl::StatusOr<Answers> Lookup(absl::Span<const Selector> selectors);

  // Use the reply's winner, which may be another rank's, and all ranks agree.
  // InvalidArgument for a bad measurement.
  absl::StatusOr<v1::PutResponse> Put(const Selector& selector,
                                      v1::Measurement measurement,
                                      v1::Mode mode = v1::MODE_KEEP);

  // Configs to benchmark first, from the winners of similar entries.
  absl::StatusOr<v1::Suggestions> Suggest(const Selector& selector,
                                          uint32_t limit = 8);

  // Why a lookup hits or misses.
  absl::StatusOr<v1::Explanation> Explain(const Selector& selector);

  // `ref` is "NAME" or "NAME@VERSION". NotFound if there is no such version.
  absl::StatusOr<Bundle> FetchBundle(absl::string_view ref);

 private:
  // Whether a call that meets a new outage waits a little, and is made again.
  enum class OnOutage { kFail, kRetry };

  template <typename Result>
  using Call = absl::FunctionRef<absl::StatusOr<Result>(Connection&)>;
  template <typename Result>
  absl::StatusOr<Result> Guarded(const std::string& kind, Call<Result> call,
                                 OnOutage on_outage = OnOutage::kFail);
  absl::StatusOr<Answers> Lookup(absl::Span<const Selector> selectors,
                                 OnOutage on_outage);
  absl::StatusOr<v1::PutResponse> Put(const Selector& selector,
                                      v1::Measurement measurement,
                                      v1::Mode mode, OnOutage on_outage);
  absl::StatusOr<std::shared_ptr<Connection>> Connect();
  bool Probe(bool is_first, const std::stop_token& stop);
  void WarnOnce(const absl::Status& failure);

  const Options options_;
  // A debug switch that keeps this process's results from winning, or empty.
  const std::string distortion_;
  std::atomic<bool> warned_ = false;
  absl::Mutex mutex_;
  // Null until it is needed.
  std::shared_ptr<Connection> connection_ ABSL_GUARDED_BY(mutex_);
  Breaker breaker_;  // Last, because its thread uses the rest.
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_CLIENT_H_
