// What each kind of act does. Acts carries the plans out.

#ifndef TUNEBANK_SERVER_CORE_ACT_PLANS_H_
#define TUNEBANK_SERVER_CORE_ACT_PLANS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "server/core/entry_filter.h"
#include "server/core/live_traces.h"
#include "storage/bundle_table.h"
#include "storage/entry_table.h"
#include "tunebank/v1/act.pb.h"

namespace tunebank {

// The functions get the act's id, and run within its transaction.
struct ActPlan {
  std::vector<std::string> keys;  // Encoded, distinct and sorted.
  // Changes one of those keys' records, and returns in how many entries. It may
  // be called for several keys at once.
  std::function<absl::StatusOr<int>(uint64_t act, const KeyParts& key,
                                    KeyRecord& record)>
      edit;

  std::optional<BundleTable> bundle;  // Set if `finish` changes one.
  std::function<absl::Status(uint64_t act, const Reader& reader, Batch& batch)>
      finish = [](uint64_t, const Reader&, Batch&) { return absl::OkStatus(); };
};

struct ActContext {
  const Engine& engine;
  const EntryTable& entries;
  const LiveTraces& live_traces;
  const Caller& caller;
  bool allow_many = false;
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
                                     const v1::Deletion& deletion);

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
using EntryEdit =
    std::function<bool(uint64_t act, const KeyParts&, EntryRecord&)>;
void EditEntries(const EntryFilter& filter, EntryEdit edit, ActPlan& plan);

// Has it rewrite a bundle's versions from `first` to `last`.
using VersionEdit = std::function<absl::Status(uint64_t act, v1::BundleInfo&,
                                               const Reader&, Batch&)>;
void EditVersions(const ActContext& context, const std::string& name,
                  uint32_t first, uint32_t last, const VersionEdit& edit,
                  ActPlan& plan);

// NotFound for none; FailedPrecondition for several, unless that is allowed.
absl::Status CheckCount(const ActContext& context, size_t count,
                        absl::string_view noun, absl::string_view plural);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_ACT_PLANS_H_
