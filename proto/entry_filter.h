#ifndef TUNEBANK_PROTO_ENTRY_FILTER_H_
#define TUNEBANK_PROTO_ENTRY_FILTER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/environment.h"
#include "proto/key.h"
#include "proto/signature.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// What a search for words looks at, in lower case.
std::string SearchText(const KeyParts& key, const v1::Environment& environment);

// A v1::EntryFilter, checked and ready to apply. Immutable.
class EntryFilter {
 public:
  // InvalidArgument if a field is malformed.
  static absl::StatusOr<EntryFilter> Create(const v1::EntryFilter& filter);

  bool StatesNothing() const;

  const Environment& environment() const { return wanted_; }

  // What the encoding of every matching key starts with.
  std::string KeyPrefix() const;

  // Text that the SearchText of every matching entry holds.
  std::vector<std::string> Terms() const;

  // False if the key alone rules its entries out.
  bool MayMatch(const KeyParts& key) const;

  // For an entry of a key that passed MayMatch.
  bool Matches(const KeyParts& key, const v1::Environment& environment) const;

 private:
  EntryFilter() = default;

  bool HasFields(absl::string_view signature) const;
  bool StatesHardware() const;
  bool FitsEnvironment(const KeyParts& key,
                       const v1::Environment& stored) const;

  std::string producer_;
  std::string kernel_;
  Fields fields_;
  std::vector<std::string> field_texts_;  // Each as a signature has it.
  std::string arch_;
  // The hardware and the facts, as a lookup would state them.
  Environment wanted_;
  std::string arch_of_device_;  // If that is known.
  // The facts that were named, and not only implied by the arch's spelling.
  std::vector<std::string> named_facts_;
  bool exact_ = false;
  bool include_unstated_ = false;
  std::vector<std::string> words_;  // In lower case.
};

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_ENTRY_FILTER_H_
