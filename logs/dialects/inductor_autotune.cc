// Inductor's AUTOTUNE tables, and what its Triton autotuner logs.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& AutotuneRules() {
  static const Rules& rules = *new Rules(
      "inductor",
      {
          {"table", "AUTOTUNE ",
           R"(^AUTOTUNE (?P<kernel>[\w.]+)\((?P<shape>.*)\)$)"},
          {"choice", " ms ",
           R"(^ +(?P<choice>[\w.]+) (?P<time_ms>[\d.]+|inf) ms (?:(?P<percent>[\d.]+)%|<DIVIDED BY ZERO ERROR>))"},
          {.type = "table_end",
           .cue = " AUTOTUNE benchmarking takes ",
           .pattern =
               R"(Process AUTOTUNE benchmarking takes (?P<seconds>[\d.]+) seconds and )"
               R"((?P<precompile_seconds>[\d.]+) seconds precompiling(?: for (?P<choices>\d+) choices)?)",
           .notable = true},
          {"strides", "strides: ", R"(^strides: (?P<strides>\[.*))"},
          {"dtypes", "dtypes: ", R"(^dtypes: (?P<dtypes>torch\..*))"},
          {"stats", "Autotune Choices Stats:", "^Autotune Choices Stats:"},
          {"stats", "\"num_choices\"",
           R"re(^\{"num_choices": (?P<choices>\d+),.* "best_kernel": "(?P<choice>[^"]*)",.*? "best_time": (?P<time_ms>[\d.e-]+))re"},
          {"rejected", "Ignoring this choice", "Ignoring this choice",
           v1::SEVERITY_WARNING},
          {"configs", "CachingAutotuner gets ",
           R"(^CachingAutotuner gets (?P<configs>\d+) configs for (?P<kernel>\w+))"},
          {"benchmark", "Benchmark all input configs for ",
           R"(^Benchmark all input configs for (?P<kernel>\w+))"},
          {"winner", "Best config for ",
           R"(^Best config for (?P<kernel>\w+): (?P<config>.*): (?P<time_ms>[\d.]+|inf), )"
           R"(nreg (?P<registers>\w+), nspill (?P<spills>\w+), #shared-mem (?P<shared_bytes>\w+))"},
          {"candidate", ", nspill ",
           R"(^(?P<config>.*): (?P<time_ms>[\d.]+|inf), )"
           R"(nreg (?P<registers>\w+), nspill (?P<spills>\w+), #shared-mem (?P<shared_bytes>\w+))"},
      });
  return rules;
}

class InductorAutotuneDialect : public RuleDialect {
 public:
  InductorAutotuneDialect() : RuleDialect(AutotuneRules()) {}

  Claim Parse(absl::string_view& text, v1::Event& event) override {
    const absl::string_view line = text;
    const Claim claim = RuleDialect::Parse(text, event);
    if (claim == Claim::kAll && event.type() == "rejected") {
      // The reason is on this line, or was on the one before.
      const absl::string_view before = absl::StripAsciiWhitespace(
          line.substr(0, line.find("Ignoring this")));
      AddFinding(v1::FINDING_REJECTED,
                 !before.empty()        ? before
                 : !last_error_.empty() ? last_error_
                                        : line,
                 event);
      last_error_.clear();
    } else if (event.severity() >= v1::SEVERITY_WARNING && !line.empty()) {
      last_error_ = EventText(line);
    }
    return claim;
  }

 private:
  void Refine(absl::string_view rest, v1::Event& event) override {
    const std::string& type = event.type();
    if (type == "table" || type == "benchmark") kernel_ = event.kernel();
    if (type == "choice" || type == "candidate" || type == "table_end")
      event.set_kernel(kernel_);
    if (type == "choice") AddEventFields(rest, '=', event);
    if (type == "table_end") kernel_.clear();
    // Some losers always spill; it matters when the winner does.
    if (const int64_t spills = FieldInteger(event, "spills");
        spills > 0 && type == "winner") {
      AddFinding(v1::FINDING_SPILL,
                 absl::StrCat("the best config has ", spills, " spills"),
                 event);
    }
  }

  std::string kernel_;
  std::string last_error_;
};

}  // namespace

std::unique_ptr<Dialect> NewInductorAutotuneDialect() {
  return std::make_unique<InductorAutotuneDialect>();
}

}  // namespace tunebank
