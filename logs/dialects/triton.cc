// TRITON_PRINT_AUTOTUNING, Triton's errors, and the plug-ins' tuning logs.

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& TritonResourceRule() {
  static const Rules& rules = *new Rules(
      "triton",
      {{"out_of_resource", "out of resource: ",
        R"((?P<summary>out of resource: (?P<resource>[\w ]+), Required: (?P<required>\d+), Hardware limit: (?P<limit>\d+)))",
        v1::SEVERITY_WARNING}});
  return rules;
}

const Rules& TritonRules() {
  static const Rules& rules = *new Rules(
      "triton",
      {
          {"candidate", "Autotuning kernel ",
           R"(Autotuning kernel (?P<kernel>\w+) with config )"},
          {"rejected", "Autotuning failed with ", "Autotuning failed with ",
           v1::SEVERITY_WARNING},
          {"winner", "; best config selected: ",
           R"(Triton autotuning for function (?P<kernel>\w+) finished after (?P<seconds>[\d.]+)s; best config selected: )"},
          {"result", "Triton autotuning for function ",
           R"(Triton autotuning for function (?P<kernel>\w+),)"},
          {.type = "key",
           .cue = "with key as (",
           .pattern = R"(^with key as \((?P<shape>.*)\),)",
           .notable = true},
          {"duration", "finished after ",
           R"(^finished after (?P<seconds>[\d.]+)s,)"},
          {"winner", "best config selected: ", "^best config selected: "},
          {"tuning", " tuned ",
           R"(^(?:Triton|Inductor) tuned (?P<kernel>\w+))"},
          {"rejected", "  failed: ", R"(^ {8}(?P<config>\S.*?)  failed: )",
           v1::SEVERITY_WARNING},
      });
  return rules;
}

class TritonDialect : public RuleDialect {
 public:
  TritonDialect() : RuleDialect(TritonRules()) {}

  Claim Parse(absl::string_view& text, v1::Event& event) override {
    absl::string_view line = text;
    const Claim claim = RuleDialect::Parse(text, event);
    const std::string type = event.type();
    if (!TritonResourceRule().Apply(line, event)) return claim;
    if (claim == Claim::kAll) event.set_type(type);
    if (FieldText(event, "resource") == "shared memory")
      event.add_findings(v1::FINDING_SHARED_MEMORY);
    return Claim::kAll;
  }

  std::vector<std::string> NotableLines() const override {
    std::vector<std::string> lines = RuleDialect::NotableLines();
    lines.push_back(TritonResourceRule().NotableLines().front());
    return lines;
  }

 private:
  void Refine(absl::string_view rest, v1::Event& event) override {
    if (event.kernel().empty()) {
      event.set_kernel(kernel_);
    } else {
      kernel_ = event.kernel();
    }
    if (event.type() == "candidate" || event.type() == "winner") {
      AddEventFields(absl::StripSuffix(rest, ";"), ':', event);
    }
    if (event.type() == "rejected")
      AddFinding(v1::FINDING_REJECTED, rest, event);
  }

  std::string kernel_;
};

}  // namespace

std::unique_ptr<Dialect> NewTritonDialect() {
  return std::make_unique<TritonDialect>();
}

}  // namespace tunebank
