#ifndef TUNEBANK_PROTO_ENVIRONMENT_H_
#define TUNEBANK_PROTO_ENVIRONMENT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/model.pb.h"

namespace tunebank {

// A valid, canonical environment. Immutable, and cheap to copy.
class Environment {
 public:
  // One that states nothing.
  Environment();

  // Joins `stated` with what the spelling `arch` adds, such as "xnack-".
  // InvalidArgument if a fact is malformed or has two values.
  static absl::StatusOr<Environment> Create(const v1::Environment& stated,
                                            absl::string_view arch);

  // For a message that came from proto().
  static Environment FromCanonical(const v1::Environment& canonical);

  // Facts are sorted by name, which is in lower case.
  const v1::Environment& proto() const { return state_->proto; }

  // Equal exactly when the same facts are stated, whether required or not.
  const std::string& id() const { return state_->id; }

  // The stated count, else the device table's, else 0.
  uint32_t effective_units() const { return state_->effective_units; }

  // The memory that this and its copies keep in use.
  size_t EstimatedBytes() const;

 private:
  struct State {
    v1::Environment proto;
    std::string id;
    uint32_t effective_units = 0;
  };

  explicit Environment(std::shared_ptr<const State> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// Environment::id of a canonical message.
std::string EnvironmentId(const v1::Environment& canonical);

// Makes `target` require all that `source` does. Both must be canonical, with
// equal ids. Returns whether `target` changed.
bool AddRequirements(const v1::Environment& source, v1::Environment& target);

void AddFact(absl::string_view name, absl::string_view value, bool required,
             v1::Environment& environment);

// The value of the fact called `name`, or empty.
absl::string_view FactValue(const v1::Environment& environment,
                            absl::string_view name);

// "NVIDIA H200, 132 units, triton=3.6", for people. Empty if nothing is stated.
std::string Describe(const v1::Environment& environment);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_ENVIRONMENT_H_
