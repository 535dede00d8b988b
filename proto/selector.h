#ifndef TUNEBANK_PROTO_SELECTOR_H_
#define TUNEBANK_PROTO_SELECTOR_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/environment.h"
#include "proto/key.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// A key and an environment: what to look up, or where to store. Immutable.
// Making one checks and canonicalises it, so keep those that are used often.
class Selector {
 public:
  // As a person or a compiler would state it. State all that is known: the
  // more facts, the fewer go unchecked.
  struct Spec {
    std::string producer;  // Default "custom".
    std::string kernel;
    std::string signature;  // "M=128,N=256".
    std::string arch;       // "sm90", "gfx942:xnack-".
    std::string device;     // "NVIDIA H200".
    uint32_t compute_units = 0;
    // Versions by name.
    std::map<std::string, std::string> toolchain;
    // More versions. What is stored with them is served only to requests that
    // state the same.
    std::map<std::string, std::string> required;

    bool operator==(const Spec&) const = default;
  };

  // InvalidArgument if a part is missing, malformed or too long.
  static absl::StatusOr<Selector> Create(const Spec& spec);
  static absl::StatusOr<Selector> Create(const KeyParts& key,
                                         const v1::Environment& environment);

  const Key& key() const { return key_; }
  const Environment& environment() const { return environment_; }

  // Fills the `key` and `environment` fields of a message.
  template <typename Message>
  void AddTo(Message& message) const {
    key_.parts().ToProto(*message.mutable_key());
    *message.mutable_environment() = environment_.proto();
  }

 private:
  Selector(Key key, Environment environment)
      : key_(std::move(key)), environment_(std::move(environment)) {}

  Key key_;
  Environment environment_;
};

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_SELECTOR_H_
