// A dialect is the way that one tool writes its log. Each is a file in
// dialects/, and most are a table of rules.

#ifndef TUNEBANK_LOGS_DIALECT_H_
#define TUNEBANK_LOGS_DIALECT_H_

#include <re2/re2.h>

#include <deque>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// Recognises one tool's lines. It may remember earlier ones, so each process in
// a log has its own. Not thread-safe.
class Dialect {
 public:
  enum class Claim {
    kNone,  // The line is not this dialect's; nothing was changed.
    kHead,  // Its start was, and has been removed. Others may know the rest.
    kAll,
  };

  virtual ~Dialect() = default;

  // `text` is any bytes, with no line ending, colour codes or CI prefix.
  virtual Claim Parse(absl::string_view& text, v1::Event& event) = 0;

  // Scanner expressions, one of which matches each line that is notable: a
  // warning or worse, a finding, a launch, or what one of those depends on.
  virtual std::vector<std::string> NotableLines() const = 0;
};

// One kind of line.
struct Rule {
  absl::string_view type;
  // Text that each such line has, with no colour code inside it. The pattern
  // runs only on lines that do.
  absl::string_view cue;
  // Each named group becomes a field, or the event's `kernel`, `file`, `line`
  // or `summary`.
  absl::string_view pattern;
  v1::Severity severity = v1::SEVERITY_INFO;
  v1::FindingKind finding = v1::FINDING_NONE;
  // Implied by a finding, a warning or a kernel.
  bool notable = false;
};

// A dialect's rules, compiled. Thread-safe.
class Rules {
 public:
  Rules(absl::string_view source, std::initializer_list<Rule> rules);

  // Applies the first rule that matches, and leaves in `text` what follows the
  // match. A severity is only ever raised.
  bool Apply(absl::string_view& text, v1::Event& event) const;

  std::vector<std::string> NotableLines() const;

 private:
  absl::string_view source_;
  std::vector<Rule> rules_;
  std::deque<RE2> patterns_;
};

// A dialect that claims all of each line that one of its rules matches.
class RuleDialect : public Dialect {
 public:
  // `rules` must outlive this.
  explicit RuleDialect(const Rules& rules) : rules_(rules) {}

  Claim Parse(absl::string_view& text, v1::Event& event) override;
  std::vector<std::string> NotableLines() const override {
    return rules_.NotableLines();
  }

 private:
  // Adds what `rest`, the text after the match, and earlier lines tell.
  virtual void Refine(absl::string_view /*rest*/, v1::Event& /*event*/) {}

  const Rules& rules_;
};

// RE2's view of text, and its options for text that may be any bytes.
inline re2::StringPiece ToRe2(absl::string_view text) {
  return {text.data(), text.size()};
}
inline absl::string_view FromRe2(re2::StringPiece text) {
  return {text.data(), text.size()};
}
inline constexpr auto kAnyBytes = RE2::Latin1;

// `bytes` as an event may hold them: trimmed, printable and bounded.
std::string EventText(absl::string_view bytes);

// Adds a field, as a number if that is what `value` spells.
void AddEventField(absl::string_view name, absl::string_view value,
                   v1::Event& event);

// Adds each field of "a=1, b=[2, 3]" or, with another `equals`, "a: 1, b: 2".
void AddEventFields(absl::string_view list, char equals, v1::Event& event);

std::string TextOf(const v1::Event::Field& field);

// The last field of that name, which is the innermost head's: as text, or
// empty; as an integer, or 0.
std::string FieldText(const v1::Event& event, absl::string_view name);
int64_t FieldInteger(const v1::Event& event, absl::string_view name);

void RaiseSeverity(v1::Severity severity, v1::Event& event);

// Makes the event a finding, and at least a warning.
void AddFinding(v1::FindingKind kind, absl::string_view summary,
                v1::Event& event);

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_DIALECT_H_
