#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/ascii.h"
#include "proto/names.h"
#include "storage/counters.h"

namespace tunebank {
namespace {

using prometheus::BuildCounter;

// The values that are read at a scrape.
class Readings {
 public:
  template <typename Number>
  void Gauge(const std::string& name, const std::string& help, Number value,
             const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge()
        .Name("tunebank_" + name)
        .Help(help)
        .Register(registry_)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  template <typename Number>
  void Counter(const std::string& name, const std::string& help, Number value,
               const prometheus::Labels& labels = {}) {
    BuildCounter()
        .Name("tunebank_" + name + "_total")
        .Help(help)
        .Register(registry_)
        .Add(labels)
        .Increment(static_cast<double>(value));
  }

  std::string Render() const {
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  prometheus::Registry registry_;
};

uint64_t ResidentBytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void ReadStore(Bank& bank, Readings& readings) {
  const EngineHealth health = bank.engine->Health();
  const Budgets& budgets = bank.retention.budgets();
  const absl::StatusOr<TotalsByNamespace> totals =
      ReadAllCounters(*bank.engine);
  readings.Gauge("readable", "Whether the storage answers.", totals.ok());
  readings.Gauge(
      "writable", "Whether writes are taken.",
      totals.ok() && health.writes.ok() && !bank.gatekeeper.store_is_full());
  readings.Gauge("waits_for_standby",
                 "Whether a write must reach a second machine.",
                 health.waits_for_standby);
  readings.Gauge("disk_used_bytes", "What the store takes.", health.used_bytes);
  if (health.free_bytes != UINT64_MAX)
    readings.Gauge("disk_free_bytes", "What is free on its disk.",
                   health.free_bytes);
  for (const auto& [kind, bytes] : {std::pair("traces", budgets.trace_bytes),
                                    {"blobs", budgets.blob_bytes},
                                    {"disk", budgets.disk_bytes}})
    readings.Gauge("budget_bytes", "Each budget, or 0.", bytes,
                   {{"kind", kind}});
  if (!totals.ok()) return;
  const v1::Stats sum = SumOf(*totals);
  for (const auto& [kind, bytes] :
       {std::pair("traces", sum.trace_bytes()), {"blobs", sum.blob_bytes()}})
    readings.Gauge("stored_bytes", "What counts against a budget.", bytes,
                   {{"kind", kind}});
  for (const auto& [kind, count] : {std::pair("entries", sum.entries()),
                                    {"bundle_versions", sum.bundle_versions()},
                                    {"traces", sum.traces()},
                                    {"blobs", sum.blobs()}})
    readings.Gauge("stored", "What all namespaces hold.", count,
                   {{"kind", kind}});
}

}  // namespace

struct Metrics::Calls {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& seconds =
      prometheus::BuildHistogram()
          .Name("tunebank_call_seconds")
          .Help("How long calls took.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& errors =
      BuildCounter()
          .Name("tunebank_call_errors_total")
          .Help("Calls that failed.")
          .Register(registry);
};

Metrics::Metrics(Bank& bank) : bank_(bank), calls_(std::make_unique<Calls>()) {}

Metrics::~Metrics() = default;

Metrics::Meter Metrics::MeterFor(const std::string& door,
                                 const std::string& method) {
  const prometheus::Histogram::BucketBoundaries buckets = {
      1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100};
  return [&seconds = calls_->seconds.Add({{"door", door}, {"method", method}},
                                         buckets),
          &errors = calls_->errors, door,
          method](absl::StatusCode code, absl::Duration time) {
    seconds.Observe(absl::ToDoubleSeconds(time));
    if (code == absl::StatusCode::kOk) return;
    errors
        .Add({{"door", door},
              {"method", method},
              {"code", absl::AsciiStrToLower(absl::StatusCodeToString(code))}})
        .Increment();
  };
}

std::string Metrics::Render() const {
  Readings readings;
  ReadStore(bank_, readings);
  const LookupTally lookups = bank_.usage.Total();
  for (size_t reason = 0; reason < lookups.by_reason.size(); ++reason)
    readings.Counter(
        "lookups", "Keys looked up: hits, and misses by reason.",
        lookups.by_reason.at(reason),
        {{"result",
          reason == 0 ? "hit" : NameOf(static_cast<v1::MissReason>(reason))}});
  readings.Counter("saved_seconds", "Tuning that hits saved.",
                   lookups.saved_seconds);
  readings.Counter("redis_refusals",
                   "Redis commands that were answered with nil.",
                   bank_.usage.refusals());
  const Retention& retention = bank_.retention;
  for (const auto& [kind, count] :
       {std::pair("traces", retention.expired_traces()),
        {"blobs", retention.evicted_blobs()},
        {"bundle_versions", retention.pruned_versions()}})
    readings.Counter("evicted", "What budgets and retention have removed.",
                     count, {{"kind", kind}});
  readings.Gauge("resident_bytes", "The server's memory.", ResidentBytes());
  return readings.Render() +
         prometheus::TextSerializer().Serialize(calls_->registry.Collect());
}

}  // namespace tunebank
