#ifndef TUNEBANK_PROTO_ARCH_H_
#define TUNEBANK_PROTO_ARCH_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// The arch of an unnamed result. Key::Create takes it for no other.
inline constexpr char kUnknownArch[] = "unknown";

// What a spelling of a GPU arch says.
struct Target {
  // Canonical: "sm90", "gfx90a", "gfx1250-strict".
  std::string arch;
  // The rest, as facts for the environment: suffix=a, code=ptx, xnack=off.
  std::map<std::string, std::string> facts;
};

// Reads any spelling that docs/archs.md lists, of any NVIDIA or AMD arch, past
// or future. InvalidArgument, saying what to write instead, for anything that
// is not one kind of device.
absl::StatusOr<Target> ParseTarget(absl::string_view spelling);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_ARCH_H_
