// The packed form of a lookup, in which a thousand keys are not a thousand
// messages. service.proto describes it.

#ifndef TUNEBANK_PROTO_PACKED_LOOKUP_H_
#define TUNEBANK_PROTO_PACKED_LOOKUP_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Asks for each of `selectors`, in order.
v1::PackedLookupRequest PackLookup(absl::Span<const Selector> selectors,
                                   Fallback fallback);

// InvalidArgument if a key holds one of the packed form's separators.
absl::StatusOr<v1::PackedLookupRequest> PackLookup(
    const v1::LookupRequest& request);

// How the lookup of one key came out.
struct LookupOutcome {
  v1::MissReason reason = v1::REASON_NONE;
  float saved_seconds = 0;
};

// Collects the answers to a lookup, in any order. Not thread-safe.
class AnswerPacker {
 public:
  explicit AnswerPacker(size_t count);

  // Matches the key at `index` against its `offers`.
  LookupOutcome Answer(size_t index, absl::Span<const Offer> offers,
                       const Environment& wanted, Fallback fallback);

  // Roughly what the answers so far take when unpacked.
  size_t bytes() const {
    return response_.configs().size() + explanation_bytes_;
  }

  v1::PackedLookupResponse Finish() && { return std::move(response_); }

 private:
  v1::PackedLookupResponse response_;
  v1::Answer explanation_;
  size_t last_explanation_bytes_ = 0;
  size_t explanation_bytes_ = 0;
};

// Internal unless `response` is well formed and has `count` answers.
absl::StatusOr<std::vector<v1::Answer>> UnpackAnswers(
    const v1::PackedLookupResponse& response, size_t count);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_PACKED_LOOKUP_H_
