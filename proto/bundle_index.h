// A bundle's winners, packed for lookups inside the client.

#ifndef TUNEBANK_PROTO_BUNDLE_INDEX_H_
#define TUNEBANK_PROTO_BUNDLE_INDEX_H_

#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/environment.h"
#include "proto/key.h"
#include "proto/match.h"
#include "proto/result_set.h"
#include "tunebank/v1/bundle.pb.h"

namespace tunebank {

// A row that a revocation withholds is packed as one that failed for this
// reason.
inline constexpr char kWithheldReason[] = "it is revoked";

// Packs the best row of each entry in `sorted_rows`.
std::vector<v1::IndexBlock> PackIndex(ResultRows sorted_rows);

// Packed winners, found by key. Immutable, so thread-safe.
class BundleIndex {
 public:
  // DataLoss if a block is malformed.
  static absl::StatusOr<BundleIndex> Create(std::vector<v1::IndexBlock> blocks);

  BundleIndex(BundleIndex&&) = default;
  BundleIndex& operator=(BundleIndex&&) = default;

  // The winners of a key, valid while this index is.
  absl::Span<const Offer> Find(const Key& key) const {
    const auto found = offers_by_key_.find(key.encoded());
    return found == offers_by_key_.end() ? absl::Span<const Offer>()
                                         : found->second;
  }

  // The number of entries.
  size_t size() const { return offers_.size(); }

 private:
  BundleIndex() = default;

  absl::Status AddBlock(const v1::IndexBlock& block);

  // Everything below points into the members above it.
  std::vector<v1::IndexBlock> blocks_;
  std::deque<Environment> environments_;
  std::vector<Offer> offers_;
  absl::flat_hash_map<absl::string_view, absl::Span<const Offer>>
      offers_by_key_;
};

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_BUNDLE_INDEX_H_
