// Running totals of what a namespace holds, changed in the same batch as the
// things that they count.

#ifndef TUNEBANK_STORAGE_COUNTERS_H_
#define TUNEBANK_STORAGE_COUNTERS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

void CountEntries(absl::string_view name_space, absl::string_view producer,
                  absl::string_view arch, int64_t added, Batch& batch);
void CountBundleVersions(absl::string_view name_space, int64_t added,
                         Batch& batch);
void CountTraces(absl::string_view name_space, int64_t added, int64_t bytes,
                 Batch& batch);

void CountBlobs(absl::string_view name_space, int64_t added, int64_t bytes,
                Batch& batch);

// Sets only the totals.
absl::StatusOr<v1::Stats> ReadCounters(const Reader& reader,
                                       absl::string_view name_space);

using TotalsByNamespace = std::map<std::string, v1::Stats>;
absl::StatusOr<TotalsByNamespace> ReadAllCounters(const Reader& reader);

// Without the entries' producers and archs.
v1::Stats SumOf(const TotalsByNamespace& totals);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_COUNTERS_H_
