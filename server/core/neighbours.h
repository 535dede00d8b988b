// Finding the stored entries that are most like a key.

#ifndef TUNEBANK_SERVER_CORE_NEIGHBOURS_H_
#define TUNEBANK_SERVER_CORE_NEIGHBOURS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "server/core/caller.h"
#include "storage/entry_table.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

struct NearEntry {
  std::string key;  // Encoded.
  EntryRecord record;
  Fit fit;
  double signature_distance = 0;
  // That, and more for another device, toolchain, arch or vendor.
  double distance = 0;
};

// The entries of up to `key_count` keys with this producer and kernel, the
// nearest to `wanted` first. It reads every such key, but only those records.
absl::StatusOr<std::vector<NearEntry>> FindNearEntries(
    const Reader& reader, const EntryTable& entries, const Caller& caller,
    absl::string_view producer, absl::string_view kernel,
    const Selector& wanted, size_t key_count);

// With all that differs.
v1::Neighbour DescribeNeighbour(const NearEntry& near, const Selector& wanted);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_NEIGHBOURS_H_
