// Which of a key's entries answers a request. The server and a fetched bundle
// both decide it here. docs/model.md states the rules.

#ifndef TUNEBANK_PROTO_MATCH_H_
#define TUNEBANK_PROTO_MATCH_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/environment.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// What lookups need of an entry. Its owner keeps what it points to alive.
struct Offer {
  const Environment* environment = nullptr;
  absl::string_view config;  // Empty if the entry has no winner.
  double time_us = 0;
  float tuning_seconds = 0;
  // Only if it has none: the sorted ConfigHash of each config that failed or is
  // revoked there.
  absl::Span<const uint64_t> barred;
  bool revoked = false;  // It has none because of a revocation.
  // For tuners to leave out. Null if there are none.
  const std::vector<std::string>* revoked_configs = nullptr;
};

enum class Fallback { kRefuse, kAllow };

// The one of a key's `offers` to serve, or null on a miss. Sets all of
// `answer`, which must be clear, but its config and time.
const Offer* Match(absl::Span<const Offer> offers, const Environment& wanted,
                   Fallback fallback, v1::Answer& answer);

// The whole answer, with a copy of the config.
v1::Answer AnswerFrom(absl::Span<const Offer> offers, const Environment& wanted,
                      Fallback fallback);

// How a stored environment stands to a request's.
struct Fit {
  bool same_hardware = true;
  bool same_toolchain = true;
  bool meets_requirements = true;
  std::vector<std::string> differences;
};
Fit FitOf(const Environment& stored, const Environment& wanted);

// Whether a lookup would take the two for compatible, if it stated what the
// stored one requires.
bool Agree(const Environment& stored, const Environment& wanted);

// Whether some fact that both state differs.
bool Contradicts(const Environment& stored, const Environment& wanted);

inline bool IsHit(const v1::Answer& answer) {
  return answer.match() == v1::MATCH_EXACT ||
         answer.match() == v1::MATCH_COMPATIBLE ||
         answer.match() == v1::MATCH_FALLBACK;
}

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_MATCH_H_
