// Signatures: unordered "name=value" fields with commas between them.
//
// The canonical form, which is stored and so must never change, has the fields
// sorted by name with no space around names or values. A value stands as it is
// if it has no backslash, its brackets balance and its commas are inside them.
// In any other value, each of \,()[]{} follows a backslash.

#ifndef TUNEBANK_PROTO_SIGNATURE_H_
#define TUNEBANK_PROTO_SIGNATURE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// Appends the canonical form of `text` to `out`. InvalidArgument if there is no
// field, a field lacks a name or a value, or a name repeats.
absl::Status AppendCanonicalSignature(absl::string_view text, std::string& out);

// Adds a field, whose value may hold any character, to the end of `signature`.
void AppendField(absl::string_view name, absl::string_view value,
                 std::string& signature);

// The names and plain values in `text`, sorted by name. Errors are those of
// AppendCanonicalSignature.
using Fields = std::vector<std::pair<std::string, std::string>>;
absl::StatusOr<Fields> ParseFields(absl::string_view text);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_SIGNATURE_H_
