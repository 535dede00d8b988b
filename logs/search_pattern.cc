#include "logs/search_pattern.h"

#include <re2/filtered_re2.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "logs/dialect.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/gram_filter.h"
#include "util/text.h"

namespace tunebank {

std::string SearchableText(std::string text) {
  if (absl::StrContains(text, '\033')) text = WithoutColours(text);
  if (absl::StrContains(text, '\r'))
    absl::StrReplaceAll({{"\r\n", "\n"}}, &text);
  return text;
}

absl::StatusOr<SearchPattern> SearchPattern::Create(
    const v1::SearchTracesRequest& request) {
  const std::string& text = request.pattern();
  if (text.empty() || text.size() > limits::kShownLineBytes ||
      absl::StrContains(text, '\n')) {
    return BadInput("a pattern is one line of 1 to ", limits::kShownLineBytes,
                    " bytes");
  }
  SearchPattern pattern;
  if (!request.regex() && !request.ignore_case()) {
    pattern.literal_ = text;
    return pattern;
  }
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  options.set_never_capture(true);
  options.set_case_sensitive(!request.ignore_case());
  const std::string expression = request.regex() ? text : RE2::QuoteMeta(text);
  const auto regex = std::make_shared<re2::FilteredRE2>(kGramBytes);
  if (int id = 0;
      regex->Add("(?m)" + expression, options, &id) != RE2::NoError) {
    return BadInput("the pattern is not in RE2's syntax: ",
                    Printable(RE2(expression, options).error()));
  }
  regex->Compile(&pattern.atoms_);
  pattern.regex_ = regex;
  return pattern;
}

bool SearchPattern::MayMatch(absl::string_view filter) const {
  if (regex_ == nullptr) return MayHold(filter, literal_);
  std::vector<int> held;
  for (size_t i = 0; i < atoms_.size(); ++i) {
    // RE2 lowers the case of all letters, and the filter only that of ASCII.
    if (!std::all_of(atoms_[i].begin(), atoms_[i].end(), absl::ascii_isascii) ||
        MayHold(filter, atoms_[i])) {
      held.push_back(static_cast<int>(i));
    }
  }
  std::vector<int> possible;
  regex_->AllPotentials(held, &possible);
  return !possible.empty();
}

void SearchPattern::ForEachMatch(absl::string_view lines, Visitor visit) const {
  // What follows the last line feed is not a line.
  absl::ConsumeSuffix(&lines, "\n");
  uint64_t index = 0;
  for (size_t from = 0; from <= lines.size(); ++index) {
    const size_t match = Find(lines, from);
    if (match == absl::string_view::npos) return;
    index += CountLineFeeds(lines.substr(from, match - from));
    const absl::string_view line = LineAround(lines, match);
    if (!visit(index, line, lines.data() + match - line.data())) return;
    from = line.end() - lines.data() + 1;
  }
}

size_t SearchPattern::Find(absl::string_view lines, size_t from) const {
  const void* found = nullptr;
  if (regex_ == nullptr) {
    found = memmem(lines.data() + from, lines.size() - from, literal_.data(),
                   literal_.size());
  } else if (re2::StringPiece match;
             regex_->GetRE2(0).Match(ToRe2(lines), from, lines.size(),
                                     RE2::UNANCHORED, &match, 1)) {
    found = match.data();
  }
  return found == nullptr ? absl::string_view::npos
                          : static_cast<const char*>(found) - lines.data();
}

}  // namespace tunebank
