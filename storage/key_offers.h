#ifndef TUNEBANK_STORAGE_KEY_OFFERS_H_
#define TUNEBANK_STORAGE_KEY_OFFERS_H_

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "proto/match.h"
#include "storage/records.pb.h"
#include "storage/winner.h"

namespace tunebank {

// The configs that a tuner must leave out. There are none under a pin, which
// settles the matter.
std::vector<std::string> RevokedConfigsOf(const EntryRecord& entry);

// What lookups need of a resolved KeyRecord. Immutable.
class KeyOffers {
 public:
  explicit KeyOffers(const KeyRecord& record);
  KeyOffers(const KeyOffers&) = delete;
  KeyOffers& operator=(const KeyOffers&) = delete;

  // One for each entry, in the record's order.
  absl::Span<const Offer> offers() const { return offers_; }

  // The memory that it takes.
  size_t bytes() const { return bytes_; }

 private:
  absl::InlinedVector<Offer, 1> offers_;
  absl::InlinedVector<Environment, 1> environments_;
  std::string configs_;
  std::vector<uint64_t> barred_;
  std::forward_list<std::vector<std::string>> revoked_configs_;
  size_t bytes_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_KEY_OFFERS_H_
