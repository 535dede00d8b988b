// Hashes that are the same in every release, so they may be stored. They are
// not cryptographic.

#ifndef TUNEBANK_UTIL_HASH_H_
#define TUNEBANK_UTIL_HASH_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"

struct XXH3_state_s;

namespace tunebank {

uint64_t StableHash(absl::string_view bytes);

// A 128-bit hash of a stream, however it is cut into pieces.
class Digest {
 public:
  Digest();

  void Add(absl::string_view bytes);
  std::string Hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_HASH_H_
