#include "logs/diff.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "logs/dialect.h"
#include "util/hash.h"
#include "util/text.h"

namespace tunebank {
namespace {

using Hashes = absl::Span<const uint64_t>;

// How far ahead to look for the place where two logs agree again.
constexpr size_t kLookAheadLines = 500'000;

// The nearest pair of places at which `run` lines in a row agree or, failing
// that, where the search ended.
std::pair<size_t, size_t> NextAgreement(Hashes a, Hashes b, size_t run) {
  const std::array<Hashes, 2> sides = {a, b};
  std::array<absl::flat_hash_map<Hashes, size_t>, 2> seen;
  const size_t reach = std::min(std::max(a.size(), b.size()), kLookAheadLines);
  for (size_t i = 0; i < reach; ++i) {
    for (const size_t side : {0, 1}) {
      if (i + run > sides[side].size()) continue;
      const Hashes lines = sides[side].subspan(i, run);
      seen[side].emplace(lines, i);
      const auto other = seen[1 - side].find(lines);
      if (other == seen[1 - side].end()) continue;
      return side == 0 ? std::pair(i, other->second)
                       : std::pair(other->second, i);
    }
  }
  return {std::min(a.size(), reach), std::min(b.size(), reach)};
}

// Lines up long runs first, because one line, like a blank one, often agrees by
// chance. `place` is where the two start.
void DiffByRuns(Hashes a, Hashes b, size_t run, Replacement place,
                absl::FunctionRef<void(const Replacement&)> visit) {
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  while (!a.empty() || !b.empty()) {
    const size_t same =
        std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
    place.old_count = place.new_count = same;
    if (same == 0) {
      std::tie(place.old_count, place.new_count) =
          a.empty() || b.empty() ? std::pair(a.size(), b.size())
                                 : NextAgreement(a, b, run);
      if (run == 1) {
        visit(place);
      } else {
        DiffByRuns(a.first(place.old_count), b.first(place.new_count), run / 2,
                   place, visit);
      }
    }
    a.remove_prefix(place.old_count);
    b.remove_prefix(place.new_count);
    place.old_start += place.old_count;
    place.new_start += place.new_count;
  }
}

}  // namespace

uint64_t HashIgnoringNoise(absl::string_view line) {
  static const RE2 kNoise(
      // Addresses. Shorter numbers are flags, masks and sizes, unless so named.
      R"(0x0*[0-9a-fA-F]{9,12}\b|(?:addr|address|pointer|ptr|mem)[:= ]+0x[0-9a-fA-F]+|)"
      // The clocks of BuildKit, GitLab and vLLM; process ids from NCCL and
      // bash.
      R"(^#\d+ \d+\.\d+ |section_(?:start|end):\d+|\d\d-\d\d \d\d:\d\d:\d\d|:\d+:\d+ \[\d+\] NCCL|: line \d+: +\d+ |)"
      // Dates and times of day, with the process id that PyTorch adds.
      R"(\d{4}-\d\d-\d\d[T ]|\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ |\d\d:\d\d:\d\d(?:[.,]\d+)?|)"
      // The clocks of dmesg, of HIP's log and of JSON records.
      R"re(\[ *\d+\.\d{6}\]|\d{9,}d? us: (?: *\d+ *: )?|"(?:ts|timestamp|(?:start|end)_time\w*)": ?[\d.]+|)re"
      R"re(\b(?:[pt]id|PID|pasid)"?[:= ] *(?:0x)?[0-9a-f]+ *)re",
      kAnyBytes);
  std::string text = WithoutColours(absl::StripSuffix(line, "\r"));
  RE2::GlobalReplace(&text, kNoise, "#");
  return StableHash(text);
}

void DiffLines(Hashes old_lines, Hashes new_lines,
               absl::FunctionRef<void(const Replacement&)> visit) {
  DiffByRuns(old_lines, new_lines, /*run=*/4, {}, visit);
}

}  // namespace tunebank
