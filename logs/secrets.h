#ifndef TUNEBANK_LOGS_SECRETS_H_
#define TUNEBANK_LOGS_SECRETS_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"

namespace tunebank {

// Overwrites the secrets in a log with asterisks. Lengths stay the same, and so
// JSON stays JSON. docs/traces.md lists what counts as one. Not thread-safe.
class SecretMasker {
 public:
  // More than any secret's length.
  static constexpr size_t kOverlapBytes = 32 << 10;

  // Masks the secrets that start in the first `limit` bytes of `text`, which is
  // the next part of a log; the part after it starts at `limit`. Give it whole
  // lines or, where a line must be cut, kOverlapBytes past the cut.
  void Mask(absl::Span<char> text, size_t limit);

  uint64_t count() const { return count_; }

 private:
  void MaskUncoloured(absl::Span<char> text, size_t limit);
  void MaskKeyBody(absl::Span<char> text);

  uint64_t count_ = 0;
  // Within a private key: how much further it may go.
  size_t key_bytes_left_ = 0;
  bool after_key_line_ = false;
};

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_SECRETS_H_
