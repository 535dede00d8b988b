#ifndef TUNEBANK_SERVER_CORE_LOOKUP_TALLY_H_
#define TUNEBANK_SERVER_CORE_LOOKUP_TALLY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "proto/packed_lookup.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// How some lookups came out.
struct LookupTally {
  void Add(const LookupOutcome& outcome) {
    ++by_reason.at(outcome.reason);
    saved_seconds += outcome.saved_seconds;
  }
  void Add(const LookupTally& other);
  v1::LookupCounts ToProto(absl::string_view name) const;

  std::array<uint64_t, v1::MissReason_ARRAYSIZE> by_reason{};  // Hits first.
  double saved_seconds = 0;
};

// Tallies by name, in bounded memory: those that were used longest ago merge
// into "(other)". Not thread-safe.
class NamedTallies {
 public:
  explicit NamedTallies(size_t capacity) : capacity_(capacity) {}

  // Valid until the next call.
  LookupTally& operator[](absl::string_view name);

  // The busiest first. Names with one label merge.
  void AddTo(google::protobuf::RepeatedPtrField<v1::LookupCounts>& out,
             absl::FunctionRef<std::string(absl::string_view)> label) const;

 private:
  struct Row {
    LookupTally tally;
    uint64_t last_use = 0;
  };

  void MergeOldest();

  size_t capacity_;
  absl::flat_hash_map<std::string, Row> rows_;
  LookupTally other_;
  uint64_t uses_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_LOOKUP_TALLY_H_
