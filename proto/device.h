// GPU product names. Thread-safe.

#ifndef TUNEBANK_PROTO_DEVICE_H_
#define TUNEBANK_PROTO_DEVICE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

struct DeviceInfo {
  absl::string_view arch;
  uint32_t compute_units = 0;  // 0 if sources are silent or disagree.
};

// `name` with spaces for underscores. Empty for a name that identifies no
// product, such as "AMD Radeon Graphics".
std::string CanonicalDeviceName(absl::string_view name);

// Finds a product by its whole name, with or without the vendor's.
std::optional<DeviceInfo> FindDevice(absl::string_view name);

// Whether some known product of `arch` has that many compute units.
bool HasDeviceWithUnits(absl::string_view arch, uint32_t compute_units);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_DEVICE_H_
