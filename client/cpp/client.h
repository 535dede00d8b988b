#ifndef TUNEBANK_CLIENT_CPP_CLIENT_H_
#define TUNEBANK_CLIENT_CPP_CLIENT_H_

#include <functional>
#include <memory>
#include <optional>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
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
// fails one, the client warns, once in its life, and fails calls at once for a
// pause; then it lets one call try again.
class Client {
 public:
  struct Options {
    // If unset, Endpoint::FromEnvironment.
    std::optional<Endpoint> endpoint;
    absl::Duration timeout = absl::Seconds(1);
    absl::Duration fetch_timeout = absl::Seconds(5);
    // Doubles with each failure in a row, up to 16 times this.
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
  // If the server fails, `tune` is called, so there is no error.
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
  template <typename Result>
  absl::StatusOr<Result> Guarded(
      absl::FunctionRef<absl::StatusOr<Result>(Connection&)> call);
  absl::StatusOr<std::shared_ptr<Connection>> Connect()
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Pause(const absl::Status& failure) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WarnOnce(const absl::Status& failure) ABSL_LOCKS_EXCLUDED(mutex_);

  const Options options_;
  // A debug switch that keeps this process's results from winning, or empty.
  const std::string distortion_;
  absl::Mutex mutex_;
  // Null before the first call, and after a failure.
  std::shared_ptr<Connection> connection_ ABSL_GUARDED_BY(mutex_);
  // Not OK from a failure until the next success.
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Time paused_until_ ABSL_GUARDED_BY(mutex_);
  absl::Duration next_pause_ ABSL_GUARDED_BY(mutex_);
  bool warned_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_CLIENT_H_
