// The rules for names that users choose. Each check returns InvalidArgument
// with the rule that was broken.

#ifndef TUNEBANK_PROTO_NAMES_H_
#define TUNEBANK_PROTO_NAMES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/admin.pb.h"
#include "tunebank/v1/advice.pb.h"
#include "tunebank/v1/bundle.pb.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

inline constexpr char kDefaultNamespace[] = "default";

// The gRPC metadata that names a call's namespace.
inline constexpr char kNamespaceHeader[] = "tunebank-namespace";
// And that which names its job.
inline constexpr char kJobHeader[] = "tunebank-job-bin";

// For a namespace, producer, bundle or fact, as `what` says: letters, digits
// and "_.-+/", starting with a letter, a digit or "_".
absl::Status CheckName(absl::string_view what, absl::string_view name);

// A tag is a name that starts with a letter, so that it is never a version.
absl::Status CheckTag(absl::string_view tag);

// Whether `recorded` is `writer`, or was signed by a token of that name.
bool IsWrittenBy(absl::string_view recorded, absl::string_view writer);

absl::Status CheckLabel(absl::string_view name, absl::string_view value);

// For a file in a bundle: a relative path that stays within its folder.
absl::Status CheckRelativePath(absl::string_view path);

// Reads "NAME" or "NAME@VERSION".
absl::StatusOr<v1::BundleRef> ParseBundleRef(absl::string_view text);

std::string FormatBundleRef(absl::string_view name, uint32_t version);

// The gravest first.
inline constexpr v1::FindingKind kFindingKinds[] = {
    v1::FINDING_FAULT, v1::FINDING_CRASH, v1::FINDING_SHARED_MEMORY,
    v1::FINDING_SPILL, v1::FINDING_REJECTED};

// The word that users see for a value: "exact", "improve", "added", "failed".
std::string NameOf(v1::Match match);
std::string NameOf(v1::Mode mode);
std::string NameOf(v1::Verdict verdict);
std::string NameOf(v1::Outcome outcome);
std::string NameOf(v1::MissReason reason);
std::string NameOf(v1::FindingKind kind);
std::string NameOf(v1::Severity severity);
std::string NameOf(v1::TraceState state);
std::string NameOf(v1::Change change);
std::string NameOf(v1::Role role);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_NAMES_H_
