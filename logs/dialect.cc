#include "logs/dialect.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "proto/limits.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kMaxFields = 128;
constexpr int kMaxGroups = 12;
constexpr size_t kSummaryBytes = 300;

// Most lines lack the cue's first byte that is not a space.
bool HasCue(absl::string_view text, absl::string_view cue) {
  const absl::string_view core = absl::StripLeadingAsciiWhitespace(cue);
  return absl::StrContains(text, core) && absl::StrContains(text, cue);
}

std::string SummaryText(absl::string_view text) {
  return Abbreviated(absl::StripAsciiWhitespace(text), kSummaryBytes);
}

void AddGroup(absl::string_view name, absl::string_view value,
              v1::Event& event) {
  uint32_t line = 0;
  if (name == "kernel") {
    event.set_kernel(EventText(value));
  } else if (name == "file") {
    event.set_file(EventText(value));
  } else if (name == "summary") {
    event.set_summary(SummaryText(value));
  } else if (name != "line") {
    AddEventField(name, value, event);
  } else if (absl::SimpleAtoi(value, &line)) {
    event.set_file_line(line);
  }
}

const v1::Event::Field& FindField(const v1::Event& event,
                                  absl::string_view name) {
  for (auto field = event.fields().rbegin(); field != event.fields().rend();
       ++field) {
    if (field->name() == name) return *field;
  }
  return v1::Event::Field::default_instance();
}

// Removes from `list` its first item, which ends at a comma outside brackets.
absl::string_view TakeItem(absl::string_view& list) {
  size_t end = 0;
  for (int depth = 0; end < list.size() && (list[end] != ',' || depth > 0);
       ++end) {
    if (list[end] == '(' || list[end] == '[') ++depth;
    if (list[end] == ')' || list[end] == ']') --depth;
  }
  const absl::string_view item = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return item;
}

}  // namespace

Rules::Rules(absl::string_view source, std::initializer_list<Rule> rules)
    : source_(source), rules_(rules) {
  for (const Rule& rule : rules)
    patterns_.emplace_back(ToRe2(rule.pattern), kAnyBytes);
}

bool Rules::Apply(absl::string_view& text, v1::Event& event) const {
  for (size_t i = 0; i < rules_.size(); ++i) {
    const Rule& rule = rules_[i];
    if (!HasCue(text, rule.cue)) continue;
    const RE2& pattern = patterns_[i];
    std::array<re2::StringPiece, kMaxGroups> groups;
    if (!pattern.Match(
            ToRe2(text), 0, text.size(), RE2::UNANCHORED, groups.data(),
            std::min(pattern.NumberOfCapturingGroups() + 1, kMaxGroups))) {
      continue;
    }
    event.mutable_source()->assign(source_.data(), source_.size());
    event.mutable_type()->assign(rule.type.data(), rule.type.size());
    RaiseSeverity(rule.severity, event);
    for (const auto& [index, name] : pattern.CapturingGroupNames()) {
      if (!groups.at(index).empty())
        AddGroup(name, FromRe2(groups.at(index)), event);
    }
    text.remove_prefix(groups[0].data() - text.data());
    if (rule.finding != v1::FINDING_NONE) {
      AddFinding(rule.finding, event.summary().empty() ? text : event.summary(),
                 event);
    }
    text.remove_prefix(groups[0].size());
    return true;
  }
  return false;
}

std::vector<std::string> Rules::NotableLines() const {
  std::vector<std::string> expressions;
  for (const Rule& rule : rules_) {
    if (rule.notable || rule.finding != v1::FINDING_NONE ||
        rule.severity >= v1::SEVERITY_WARNING ||
        absl::StrContains(rule.pattern, "<kernel>")) {
      expressions.push_back(RE2::QuoteMeta(ToRe2(rule.cue)));
    }
  }
  return expressions;
}

Dialect::Claim RuleDialect::Parse(absl::string_view& text, v1::Event& event) {
  if (!rules_.Apply(text, event)) return Claim::kNone;
  Refine(text, event);
  return Claim::kAll;
}

std::string EventText(absl::string_view bytes) {
  return Abbreviated(absl::StripAsciiWhitespace(bytes), limits::kKernelBytes);
}

void AddEventField(absl::string_view name, absl::string_view value,
                   v1::Event& event) {
  if (event.fields_size() == kMaxFields) return;
  v1::Event::Field& field = *event.add_fields();
  field.set_name(EventText(name));
  int64_t integer = 0;
  double number = 0;
  if (absl::SimpleAtoi(value, &integer)) {
    field.set_integer(integer);
  } else if (absl::StrContains(value, '.') &&
             absl::SimpleAtod(value, &number) && std::isfinite(number)) {
    field.set_number(number);
  } else {
    field.set_text(EventText(value));
  }
}

void AddEventFields(absl::string_view list, char equals, v1::Event& event) {
  while (!list.empty() && event.fields_size() < kMaxFields) {
    const absl::string_view item = TakeItem(list);
    const size_t split = item.find(equals);
    if (split != absl::string_view::npos) {
      AddEventField(item.substr(0, split), item.substr(split + 1), event);
    }
  }
}

std::string TextOf(const v1::Event::Field& field) {
  return field.has_integer()  ? absl::StrCat(field.integer())
         : field.has_number() ? FormatNumber(field.number())
                              : field.text();
}

std::string FieldText(const v1::Event& event, absl::string_view name) {
  return TextOf(FindField(event, name));
}

int64_t FieldInteger(const v1::Event& event, absl::string_view name) {
  return FindField(event, name).integer();
}

void RaiseSeverity(v1::Severity severity, v1::Event& event) {
  event.set_severity(std::max(severity, event.severity()));
}

void AddFinding(v1::FindingKind kind, absl::string_view summary,
                v1::Event& event) {
  event.add_findings(kind);
  event.set_summary(SummaryText(summary));
  RaiseSeverity(v1::SEVERITY_WARNING, event);
}

}  // namespace tunebank
