#include "storage/act_table.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "util/hash.h"

namespace tunebank {
namespace {

constexpr char kActMark[] = "a";
constexpr char kRulesMark[] = "l";
constexpr char kReceiptMark[] = "r";

}  // namespace

absl::StatusOr<ActState> ActTable::GetState(const Reader& reader) const {
  ASSIGN_OR_RETURN(const auto state, GetRecord<ActState>(reader, prefix_));
  return state.value_or(ActState());
}

absl::StatusOr<RevocationRules> ActTable::GetRules(const Reader& reader) const {
  ASSIGN_OR_RETURN(const auto rules,
                   GetRecord<RevocationRules>(reader, prefix_ + kRulesMark));
  return rules.value_or(RevocationRules());
}

std::string ActTable::DigestOf(const RevocationRules& rules) {
  Digest digest;
  digest.Add(rules.SerializeAsString());
  return rules.rules().empty() ? "" : digest.Hex();
}

absl::StatusOr<v1::Act> ActTable::Get(const Reader& reader, uint64_t id) const {
  ASSIGN_OR_RETURN(auto act, GetRecord<v1::Act>(
                                 reader, prefix_ + kActMark + Descending(id)));
  if (!act.has_value())
    return absl::NotFoundError(absl::StrCat("there is no act ", id));
  return *std::move(act);
}

absl::StatusOr<std::optional<v1::PerformActResponse>> ActTable::GetReceipt(
    const Reader& reader, absl::string_view request_id) const {
  return GetRecord<v1::PerformActResponse>(
      reader, absl::StrCat(prefix_, kReceiptMark, request_id));
}

absl::Status ActTable::Scan(const Reader& reader, absl::string_view after,
                            RecordVisitor<v1::Act> visit) const {
  return ScanRecords(reader, prefix_ + kActMark, after, visit);
}

void ActTable::PutState(const ActState& state, Batch& batch) const {
  batch.Put(Space::kRecords, prefix_, state.SerializeAsString());
}

void ActTable::PutRules(const RevocationRules& rules, ActState& state,
                        Batch& batch) const {
  state.set_rules_digest(DigestOf(rules));
  batch.Put(Space::kRecords, prefix_ + kRulesMark, rules.SerializeAsString());
}

void ActTable::Put(const v1::Act& act, Batch& batch) const {
  batch.Put(Space::kRecords, prefix_ + kActMark + Descending(act.id()),
            act.SerializeAsString());
}

void ActTable::PutReceipt(absl::string_view request_id,
                          const v1::PerformActResponse& reply,
                          Batch& batch) const {
  batch.Put(Space::kRecords, absl::StrCat(prefix_, kReceiptMark, request_id),
            reply.SerializeAsString());
}

}  // namespace tunebank
