// CUTLASS's host trace (CUTLASS_DEBUG_TRACE_LEVEL): a place, two spaces and a
// message.

#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& CutlassHead() {
  static const Rules& rules = *new Rules(
      "cutlass",
      {{"trace", "  ",
        R"(^(?P<file>[^ :]+\.(?:h|hpp|cuh|cu|inl)):(?P<line>\d+)  +)",
        v1::SEVERITY_DEBUG}});
  return rules;
}

const Rules& CutlassMessages() {
  constexpr auto kWarning = v1::SEVERITY_WARNING;
  static const Rules& rules = *new Rules(
      "cutlass",
      {
          {"rejected", "returning kError", R"(returning (?P<status>kError\w+))",
           kWarning, v1::FINDING_REJECTED},
          // Despite its wording, this says why it cannot.
          {"rejected", "CAN IMPLEMENT: ", "CAN IMPLEMENT: (?P<summary>.*)",
           kWarning, v1::FINDING_REJECTED},
          {"error", "returned error ",
           R"((?:(?P<function>\w+)\(\) )?returned error (?P<error>.*))",
           v1::SEVERITY_ERROR},
          {"problem", "problem_size: ",
           R"(problem_size: .*\{(?P<M>\d+), ?(?P<N>\d+), ?(?P<K>\d+)\})"},
          {"call", "::", R"(^(?P<function>[\w:]+::\w+))", v1::SEVERITY_DEBUG},
      });
  return rules;
}

class CutlassDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    if (!CutlassHead().Apply(text, event)) return Claim::kNone;
    CutlassMessages().Apply(text, event);
    return Claim::kAll;
  }

  std::vector<std::string> NotableLines() const override {
    return CutlassMessages().NotableLines();
  }
};

}  // namespace

std::unique_ptr<Dialect> NewCutlassDialect() {
  return std::make_unique<CutlassDialect>();
}

}  // namespace tunebank
