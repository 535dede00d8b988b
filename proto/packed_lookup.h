// The packed form of a lookup, in which a thousand keys are not a thousand
// messages. service.proto describes it.

#ifndef TUNEBANK_PROTO_PACKED_LOOKUP_H_
#define TUNEBANK_PROTO_PACKED_LOOKUP_H_

#include <cstddef>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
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

// The answers to a lookup, in the order asked, and still packed. Immutable, so
// thread-safe.
class Answers {
 public:
  // Internal unless `response` is well formed and has `count` answers.
  static absl::StatusOr<Answers> Create(v1::PackedLookupResponse response,
                                        size_t count);

  size_t size() const { return response_.times_us_size(); }

  // Empty for a miss. Valid until this is moved or destroyed.
  absl::string_view config(size_t index) const {
    const auto i = static_cast<int>(index);
    return {response_.configs().data() + response_.config_starts(i),
            response_.config_sizes(i)};
  }

  // A copy of the whole answer, which says how it matched or why it missed.
  v1::Answer Unpack(size_t index) const;

 private:
  explicit Answers(v1::PackedLookupResponse response)
      : response_(std::move(response)) {}

  v1::PackedLookupResponse response_;
};

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_PACKED_LOOKUP_H_
