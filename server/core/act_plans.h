// What each kind of act does. Acts carries the plans out.

#ifndef TUNEBANK_SERVER_CORE_ACT_PLANS_H_
#define TUNEBANK_SERVER_CORE_ACT_PLANS_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/entry_filter.h"
#include "server/core/caller.h"
#include "server/core/live_traces.h"
#include "server/core/version_change.h"
#include "storage/bundle_table.h"
#include "storage/entry_table.h"
#include "tunebank/v1/act.pb.h"

namespace tunebank {

// It is made and carried out within one Sequencer::Commit.
struct ActPlan {
  std::vector<std::string> keys;  // Encoded.
  // Changes one of those keys' records, and returns in how many entries. It may
  // be called for several keys at once.
  std::function<absl::StatusOr<int>(const KeyParts& key, KeyRecord& record)>
      edit;

  std::vector<std::unique_ptr<VersionChange>> version_changes;
  std::optional<RevocationRules> rules;  // Set if they change.
  Batch records;
  // Runs within the transaction.
  std::function<absl::Status(const Reader& reader, Batch& batch)> finish;
};

struct ActContext {
  const Engine& engine;
  const EntryTable& entries;
  const LiveTraces& live_traces;
  const Caller& caller;
  bool allow_many = false;
  uint64_t act = 0;  // Its id.
};

// Finds what `act` touches, and fills in what it leaves open, such as a
// bundle's version. Errors are those of PerformAct in service.proto.
absl::StatusOr<ActPlan> PlanAct(const ActContext& context, v1::Act& act);

// The same, for each kind.
absl::StatusOr<ActPlan> PlanPin(const ActContext& context, v1::Act& act);
absl::StatusOr<ActPlan> PlanRevocation(const ActContext& context,
                                       v1::Revocation& revocation);
absl::StatusOr<ActPlan> PlanRollback(const ActContext& context,
                                     v1::Rollback& rollback);
absl::StatusOr<ActPlan> PlanUndo(const ActContext& context, uint64_t id);
absl::StatusOr<ActPlan> PlanDeletion(const ActContext& context,
                                     v1::Deletion& deletion);

absl::StatusOr<ActPlan> PlanTagging(const ActContext& context,
                                    v1::Tagging& tagging);

// The rest is what those share.

// Adds the keys of the entries that pass both tests, and counts those entries.
using EntryTest = std::function<bool(const KeyParts&, const EntryRecord&)>;
absl::StatusOr<size_t> FindKeys(const ActContext& context,
                                const EntryFilter& filter,
                                const EntryTest& test, ActPlan& plan);

// The same, for an act on the entries that `stated` names. Errors as
// CheckCount's; FailedPrecondition too if the one entry has more fields than
// are stated.
absl::Status FindNamedKeys(const ActContext& context,
                           const v1::EntryFilter& stated, const EntryTest& test,
                           absl::string_view noun, absl::string_view plural,
                           ActPlan& plan);

// Has the plan edit each of its keys' entries that passes `filter`.
using EntryEdit = std::function<bool(const KeyParts&, EntryRecord&)>;
void EditEntries(const EntryFilter& filter, EntryEdit edit, ActPlan& plan);

// Has it rewrite those of a bundle's versions for which `edit` returns true,
// and offer the one that is then current. Returns how many it rewrites.
absl::StatusOr<size_t> EditVersions(
    const ActContext& context, const std::string& name,
    absl::FunctionRef<absl::StatusOr<bool>(v1::BundleInfo&)> edit,
    ActPlan& plan);

// NotFound for none; FailedPrecondition for several, unless that is allowed.
absl::Status CheckCount(const ActContext& context, size_t count,
                        absl::string_view noun, absl::string_view plural);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_ACT_PLANS_H_
