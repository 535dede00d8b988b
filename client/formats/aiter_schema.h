// What the columns of AITER's tuned CSV files mean.

#ifndef TUNEBANK_CLIENT_FORMATS_AITER_SCHEMA_H_
#define TUNEBANK_CLIENT_FORMATS_AITER_SCHEMA_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tunebank {

enum class AiterRole : uint8_t {
  kArch,
  kUnits,
  kDimension,  // In the signature, always there, and a whole number.
  kTrait,      // In the signature, if it is there.
  kTag,
  kTime,
  kNote,
  kConfig,
};

struct AiterColumn {
  std::string name;  // In AITER's own letter case, if the column is known.
  AiterRole role;
};

// Letter case and the marks between words are ignored: "CU num" is "cu_num".
bool SameHeading(absl::string_view a, absl::string_view b);

// A kind of op. Its tables are told from others only by their file names.
struct AiterFamily {
  // The family that a lower-case file name contains, or null.
  static const AiterFamily* InFileName(absl::string_view name);

  // One that is not listed, whose key is the columns before the first of a
  // config or a result. It points into both arguments.
  static AiterFamily Unlisted(absl::string_view name,
                              const std::vector<std::string>& header);

  bool is_listed() const { return !dimensions.empty(); }

  // A column that is not known is config.
  AiterColumn Classify(absl::string_view heading) const;

  absl::string_view name;
  std::vector<absl::string_view> dimensions;
  std::vector<absl::string_view> traits;
  std::vector<absl::string_view> notes;  // Beyond those of every family.
};

// A row with this tag is one that AITER's loader skips, so the tag is part of
// its signature. Any other tag is a note.
inline constexpr char kAiterFallbackTag[] = "flydsl_fallback";

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_AITER_SCHEMA_H_
