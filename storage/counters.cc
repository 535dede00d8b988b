#include "storage/counters.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "storage/records.h"

namespace tunebank {
namespace {

constexpr char kEntries[] = "entries";  // Followed by a producer and an arch.
constexpr char kBundleVersions[] = "bundle_versions";
constexpr char kBlobs[] = "blobs";
constexpr char kBlobBytes[] = "blob_bytes";
constexpr char kTraces[] = "traces";
constexpr char kTraceBytes[] = "trace_bytes";

void Count(absl::string_view name_space, absl::string_view counter,
           int64_t amount, Batch& batch) {
  if (amount == 0) return;
  batch.Increment(
      absl::StrCat(TablePrefix(Table::kCounters, name_space), counter), amount);
}

void AddCounter(absl::string_view counter, absl::string_view value,
                v1::Stats& stats) {
  const int64_t count = DecodeCounter(value);
  const std::vector<std::string> parts = absl::StrSplit(counter, kSeparator);
  if (counter == kBundleVersions) stats.set_bundle_versions(count);
  if (counter == kTraces) stats.set_traces(count);
  if (counter == kTraceBytes) stats.set_trace_bytes(count);
  if (counter == kBlobs) stats.set_blobs(count);
  if (counter == kBlobBytes) stats.set_blob_bytes(count);
  if (parts.size() == 3 && parts[0] == kEntries && count != 0) {
    v1::Stats::EntryCount& row = *stats.add_entry_counts();
    row.set_producer(parts[1]);
    row.set_arch(parts[2]);
    row.set_entries(count);
    stats.set_entries(stats.entries() + count);
  }
}

}  // namespace

void CountEntries(absl::string_view name_space, absl::string_view producer,
                  absl::string_view arch, int64_t added, Batch& batch) {
  Count(name_space,
        absl::StrCat(kEntries, kSeparator, producer, kSeparator, arch), added,
        batch);
}

void CountBundleVersions(absl::string_view name_space, int64_t added,
                         Batch& batch) {
  Count(name_space, kBundleVersions, added, batch);
}

void CountTraces(absl::string_view name_space, int64_t added, int64_t bytes,
                 Batch& batch) {
  Count(name_space, kTraces, added, batch);
  Count(name_space, kTraceBytes, bytes, batch);
}

void CountBlobs(absl::string_view name_space, int64_t added, int64_t bytes,
                Batch& batch) {
  Count(name_space, kBlobs, added, batch);
  Count(name_space, kBlobBytes, bytes, batch);
}

absl::StatusOr<v1::Stats> ReadCounters(const Reader& reader,
                                       absl::string_view name_space) {
  v1::Stats stats;
  RETURN_IF_ERROR(reader.Scan(
      Space::kCounters, TablePrefix(Table::kCounters, name_space), "",
      [&stats](absl::string_view counter, absl::string_view value) {
        AddCounter(counter, value, stats);
        return true;
      }));
  return stats;
}

absl::StatusOr<TotalsByNamespace> ReadAllCounters(const Reader& reader) {
  TotalsByNamespace totals;
  RETURN_IF_ERROR(reader.Scan(
      Space::kCounters, std::string{static_cast<char>(Table::kCounters)}, "",
      [&](absl::string_view key, absl::string_view value) {
        const size_t end = key.find('\0');
        AddCounter(key.substr(end + 1), value,
                   totals[std::string(key.substr(0, end))]);
        return true;
      }));
  return totals;
}

v1::Stats SumOf(const TotalsByNamespace& totals) {
  v1::Stats sum;
  for (const auto& [name_space, stats] : totals) {
    sum.set_entries(sum.entries() + stats.entries());
    sum.set_bundle_versions(sum.bundle_versions() + stats.bundle_versions());
    sum.set_traces(sum.traces() + stats.traces());
    sum.set_trace_bytes(sum.trace_bytes() + stats.trace_bytes());
    sum.set_blobs(sum.blobs() + stats.blobs());
    sum.set_blob_bytes(sum.blob_bytes() + stats.blob_bytes());
  }
  return sum;
}

}  // namespace tunebank
