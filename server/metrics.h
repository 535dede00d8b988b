#ifndef TUNEBANK_SERVER_METRICS_H_
#define TUNEBANK_SERVER_METRICS_H_

// What Prometheus scrapes; docs/operations.md lists it. No label holds a user's
// text. Thread-safe.

#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/core/bank.h"

namespace tunebank {

class Metrics {
 public:
  // Records one call that has ended.
  using Meter = std::function<void(absl::StatusCode, absl::Duration)>;

  // `bank` must outlive this, and this its meters.
  explicit Metrics(Bank& bank);
  ~Metrics();

  Meter MeterFor(const std::string& door, const std::string& method);

  // In Prometheus's text format. It works while the storage does not.
  std::string Render() const;

 private:
  struct Calls;

  Bank& bank_;
  const std::unique_ptr<Calls> calls_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_METRICS_H_
