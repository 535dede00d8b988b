#ifndef TUNEBANK_STORAGE_REVOCATIONS_H_
#define TUNEBANK_STORAGE_REVOCATIONS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/key.h"
#include "storage/engine/engine.h"
#include "storage/records.pb.h"

namespace tunebank {

// A namespace's revocations at one moment. They are applied as results are
// read, so storing one takes effect everywhere at once. Immutable, and cheap to
// copy.
class Revocations {
 public:
  // Errors are the engine's.
  static absl::StatusOr<Revocations> Read(const Reader& reader,
                                          absl::string_view name_space);

  // InvalidArgument if a rule's filter is malformed.
  static absl::StatusOr<Revocations> Create(const RevocationRules& rules,
                                            uint64_t last_act);

  // The id of the namespace's last act, for the origin of a write.
  uint64_t last_act() const { return last_act_; }

  // The acts that revoke a measurement in an entry. Every result that leaves
  // the server has passed this test.
  using Acts = absl::InlinedVector<uint64_t, 2>;
  Acts Against(const KeyParts& key, const EntryRecord& entry,
               const v1::Measurement& measurement,
               const v1::Origin& origin) const;

  // Adds to the entry's `revoked_configs` those that nobody may offer there.
  void ListConfigs(const KeyParts& key, EntryRecord& entry) const;

 private:
  struct Rule;

  std::shared_ptr<const std::vector<Rule>> rules_;  // Null if there are none.
  uint64_t last_act_ = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_REVOCATIONS_H_
