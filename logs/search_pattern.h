#ifndef TUNEBANK_LOGS_SEARCH_PATTERN_H_
#define TUNEBANK_LOGS_SEARCH_PATTERN_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/trace.pb.h"

namespace re2 {
class FilteredRE2;
}  // namespace re2

namespace tunebank {

// A log as it is shown and searched: with the same lines, but no colours or
// carriage returns at their ends.
std::string SearchableText(std::string text);

// What a search looks for in each line. Immutable, so thread-safe.
class SearchPattern {
 public:
  // InvalidArgument if the pattern is empty, too long or malformed.
  static absl::StatusOr<SearchPattern> Create(
      const v1::SearchTracesRequest& request);

  // False only if no line of the text behind this gram filter matches.
  bool MayMatch(absl::string_view filter) const;

  // Visits each of `lines` that matches, with its index from 0 and where in it
  // the first match starts, until the visitor returns false.
  using Visitor = absl::FunctionRef<bool(uint64_t index, absl::string_view line,
                                         size_t column)>;
  void ForEachMatch(absl::string_view lines, Visitor visit) const;

 private:
  SearchPattern() = default;

  // The start of the first match at or after `from`, or npos.
  size_t Find(absl::string_view lines, size_t from) const;

  std::string literal_;
  // Null for a plain literal.
  std::shared_ptr<const re2::FilteredRE2> regex_;
  // Pieces of text, some combination of which each match holds.
  std::vector<std::string> atoms_;
};

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_SEARCH_PATTERN_H_
