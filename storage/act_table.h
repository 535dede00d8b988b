#ifndef TUNEBANK_STORAGE_ACT_TABLE_H_
#define TUNEBANK_STORAGE_ACT_TABLE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "storage/records.h"
#include "tunebank/v1/act.pb.h"

namespace tunebank {

// The record of one namespace's acts. Immutable. Errors are the engine's,
// unless stated.
class ActTable {
 public:
  explicit ActTable(absl::string_view name_space)
      : prefix_(TablePrefix(Table::kActs, name_space)) {}

  absl::StatusOr<ActState> GetState(const Reader& reader) const;

  absl::StatusOr<RevocationRules> GetRules(const Reader& reader) const;
  // For ActState::rules_digest.
  static std::string DigestOf(const RevocationRules& rules);

  // NotFound if there is no such act.
  absl::StatusOr<v1::Act> Get(const Reader& reader, uint64_t id) const;

  // The reply that the request with this id got.
  absl::StatusOr<std::optional<v1::PerformActResponse>> GetReceipt(
      const Reader& reader, absl::string_view request_id) const;

  // Newest first.
  absl::Status Scan(const Reader& reader, absl::string_view after,
                    RecordVisitor<v1::Act> visit) const;

  // What a transaction that calls the methods below must guard.
  absl::string_view guarded() const { return prefix_; }

  void PutState(const ActState& state, Batch& batch) const;
  // Notes the change in `state`, which the caller then stores.
  void PutRules(const RevocationRules& rules, ActState& state,
                Batch& batch) const;
  void Put(const v1::Act& act, Batch& batch) const;
  void PutReceipt(absl::string_view request_id,
                  const v1::PerformActResponse& reply, Batch& batch) const;

 private:
  std::string prefix_;  // Also the state's key.
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ACT_TABLE_H_
