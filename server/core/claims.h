#ifndef TUNEBANK_SERVER_CORE_CLAIMS_H_
#define TUNEBANK_SERVER_CORE_CLAIMS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "storage/engine/engine.h"
#include "storage/records.pb.h"

namespace tunebank {

// Names that someone holds for a few seconds at a time. Thread-safe. Errors are
// the engine's.
class Claims {
 public:
  // How long a claim outlasts its last renewal.
  static constexpr absl::Duration kLifetime = absl::Seconds(5);

  // They are kept in `engine` if servers share it, and otherwise in memory. It
  // must outlive them.
  static std::unique_ptr<Claims> For(Engine& engine);
  virtual ~Claims() = default;

  // Empty if there is none.
  absl::StatusOr<std::string> HolderOf(const std::string& name, absl::Time now);

  // Takes or renews it, unless another holds it. Returns whether it did.
  absl::StatusOr<bool> Acquire(const std::string& name,
                               const std::string& holder, absl::Time now);

  absl::Status Release(const std::string& name, const std::string& holder);

  // Frees the room of those that have lapsed.
  virtual absl::Status Sweep(absl::Time now) = 0;

 protected:
  virtual absl::StatusOr<ClaimRecord> Read(const std::string& name) = 0;
  // Changes a claim in one step. One with no holder is deleted.
  virtual absl::Status Edit(const std::string& name,
                            absl::FunctionRef<void(ClaimRecord&)> edit) = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_CLAIMS_H_
