#ifndef TUNEBANK_SERVER_CORE_ENTRY_FILTER_H_
#define TUNEBANK_SERVER_CORE_ENTRY_FILTER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/key.h"
#include "proto/signature.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// A v1::EntryFilter, checked and ready to apply. Immutable.
class EntryFilter {
 public:
  // InvalidArgument if a field is malformed.
  static absl::StatusOr<EntryFilter> Create(const v1::EntryFilter& filter);

  bool StatesNothing() const;

  // What the encoding of every matching key starts with.
  std::string KeyPrefix() const;

  // Text that the SearchText of every matching entry holds.
  std::vector<std::string> Terms() const;

  // False if the key alone rules its entries out.
  bool MayMatch(const KeyParts& key) const;

  // Visits the entries that match, in key order.
  using Visitor =
      absl::FunctionRef<void(const KeyParts& key, const EntryRecord& entry)>;
  absl::Status ForEachEntry(const EntryTable& entries,
                            absl::string_view name_space, Visitor visit) const;

  // For an entry of a key that passed MayMatch.
  bool Matches(const KeyParts& key, const v1::Environment& environment) const;

 private:
  EntryFilter() = default;

  bool HasFields(absl::string_view signature) const;

  std::string producer_;
  std::string kernel_;
  Fields fields_;
  std::vector<std::string> field_texts_;  // Each as a signature has it.
  std::string arch_;
  std::string device_;
  uint32_t compute_units_ = 0;
  v1::Environment facts_;
  // What the arch's spelling says. An entry may leave these out.
  v1::Environment arch_facts_;
  bool exact_ = false;
  std::vector<std::string> words_;  // In lower case.
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_ENTRY_FILTER_H_
