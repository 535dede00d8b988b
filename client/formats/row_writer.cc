#include "client/formats/row_writer.h"

#include <algorithm>
#include <utility>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/selector.h"
#include "proto/signature.h"
#include "util/status_macros.h"

namespace tunebank {

absl::Status RowWriter::StartGroup(absl::string_view producer,
                                   absl::string_view kernel,
                                   absl::string_view arch,
                                   const v1::Environment& environment) {
  // The signature is a stand-in: each row's own is checked as it is added.
  ASSIGN_OR_RETURN(
      const Selector selector,
      Selector::Create({producer, kernel, "any=1", arch}, environment));
  const KeyParts canonical = selector.key().parts();
  heading_.set_producer(std::string(canonical.producer));
  heading_.set_kernel(std::string(canonical.kernel));
  heading_.set_arch(std::string(canonical.arch));
  *heading_.mutable_environment() = selector.environment().proto();
  current_ = nullptr;
  return absl::OkStatus();
}

absl::Status RowWriter::Add(absl::string_view signature,
                            v1::Measurement& measurement) {
  if (!shapes_only_) RETURN_IF_ERROR(Canonicalize(measurement));
  v1::ResultGroup::Row& row = *CurrentGroup().add_rows();
  RETURN_IF_ERROR(
      AppendCanonicalSignature(signature, *row.mutable_signature()));
  row.mutable_measurement()->Swap(&measurement);
  part_bytes_ += row.ByteSizeLong();
  return part_bytes_ < limits::kPieceBytes ? absl::OkStatus() : Flush();
}

absl::Status RowWriter::Flush() {
  if (groups_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(sink_(part_));
  part_.mutable_results()->Clear();
  part_bytes_ = 0;
  groups_.clear();
  current_ = nullptr;
  return absl::OkStatus();
}

void RowWriter::Note(std::string note) {
  if (std::find(notes_.begin(), notes_.end(), note) == notes_.end()) {
    notes_.push_back(std::move(note));
  }
}

v1::ResultGroup& RowWriter::CurrentGroup() {
  if (current_ != nullptr) return *current_;
  const auto [slot, is_new] = groups_.try_emplace(heading_.SerializeAsString());
  if (is_new) {
    slot->second = part_.mutable_results()->add_groups();
    *slot->second = heading_;
    part_bytes_ += slot->first.size();
  }
  current_ = slot->second;
  return *current_;
}

}  // namespace tunebank
