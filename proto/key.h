#ifndef TUNEBANK_PROTO_KEY_H_
#define TUNEBANK_PROTO_KEY_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

inline constexpr char kDefaultProducer[] = "custom";

// A key's parts, in text that someone else owns.
struct KeyParts {
  static KeyParts Of(const v1::Key& key) {
    return {key.producer(), key.kernel(), key.signature(), key.arch()};
  }

  // The inverse of AppendEncoded. Any further NUL is part of the arch.
  static KeyParts Decode(absl::string_view encoded);

  // Appends the parts as they are, with a NUL between them.
  void AppendEncoded(std::string& out) const;

  std::string Encoded() const;

  void ToProto(v1::Key& out) const;

  absl::string_view producer;
  absl::string_view kernel;
  absl::string_view signature;
  absl::string_view arch;
};

// Checks a producer and puts it in lower case. Empty gives kDefaultProducer.
absl::StatusOr<std::string> CanonicalProducer(absl::string_view producer);

// A valid, canonical key. Two keys are the same problem exactly when their
// encodings are equal. Immutable.
class Key {
 public:
  // InvalidArgument if a part is missing, malformed or too long. Drops any
  // suffix or feature of the arch; Selector keeps them.
  static absl::StatusOr<Key> Create(const KeyParts& parts);

  // The key of a stock client's result, of which only the alias is known.
  static Key Unnamed(absl::string_view file_hash,
                     absl::string_view tuning_hash);
  // What comes before the tuning hash in the encoding of such a key.
  static std::string UnnamedPrefix(absl::string_view file_hash);

  // Producer, kernel, signature and arch, with a NUL between them. This is
  // stored, so it must never change.
  const std::string& encoded() const { return encoded_; }

  // Valid while this key is.
  KeyParts parts() const { return KeyParts::Decode(encoded_); }

 private:
  explicit Key(std::string encoded) : encoded_(std::move(encoded)) {}

  std::string encoded_;
};

// "aiter tuned_fmoe expert=8,token=1 gfx950", for people.
std::string Describe(const KeyParts& key);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_KEY_H_
