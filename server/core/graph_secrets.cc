#include "server/core/graph_secrets.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "logs/dialect.h"
#include "logs/secrets.h"

namespace tunebank {
namespace {

// The value is JSON, with a pickle in Base64 as its "data". Empty if it is not.
absl::string_view EncodedPickleIn(absl::string_view value) {
  static const RE2 kStart(R"("data"\s*:\s*")", kAnyBytes);
  re2::StringPiece rest = ToRe2(value);
  if (!RE2::FindAndConsume(&rest, kStart)) return {};
  return FromRe2(rest).substr(0, FromRe2(rest).find('"'));
}

// Masks one of the assignments that PyTorch wrote for its reproduction script.
void MaskVariable(absl::string_view name, size_t value_bytes,
                  absl::Span<char> assignment) {
  // A URL that was written by hand may hold its password in any spelling.
  if (absl::StrContains(name, "REDIS_URL")) {
    std::fill_n(assignment.end() - 1 - value_bytes, value_bytes, '*');
  } else {
    SecretMasker().Mask(assignment, assignment.size());
  }
}

}  // namespace

void MaskSecretsInGraph(absl::string_view key, std::string& value) {
  // The names are those that PyTorch copies. A pickle holds its strings as they
  // are, so the lines can be found without unpickling it.
  static const RE2 kAssignment(
      R"((os\.environ\['([^'\n]*(?:TORCH|DYNAMO|INDUCTOR|TRITON)[^'\n]*)'\] = '((?s:.*?))')\n)",
      kAnyBytes);
  if (!absl::StartsWith(key, "pt2:")) return;
  const absl::string_view encoded = EncodedPickleIn(value);
  std::string pickle;
  if (!absl::Base64Unescape(encoded, &pickle)) return;
  const size_t offset = encoded.data() - value.data();

  re2::StringPiece rest(pickle);
  for (re2::StringPiece assignment, name, assigned; RE2::FindAndConsume(
           &rest, kAssignment, &assignment, &name, &assigned);) {
    const size_t start = assignment.data() - pickle.data();
    MaskVariable(FromRe2(name), assigned.size(),
                 absl::MakeSpan(pickle).subspan(start, assignment.size()));
    // Three bytes are four characters. Only the groups that changed are
    // encoded again.
    const size_t first = start / 3;
    const size_t groups = (start + assignment.size() + 2) / 3 - first;
    const std::string patch = absl::Base64Escape(
        absl::string_view(pickle).substr(3 * first, 3 * groups));
    patch.copy(&value[offset + 4 * first], encoded.size() - 4 * first);
  }
}

}  // namespace tunebank
