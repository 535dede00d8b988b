// The HIP runtime's log (AMD_LOG_LEVEL), in each layout that its head has had.

#include <array>

#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& AmdHead() {
  static const Rules& rules = *new Rules(
      "rocm",
      {
          {"log", "",
           R"(^:(?P<level>[0-5]):(?P<file>[\w./+-]*) *: *(?P<line>\d+) *:)",
           v1::SEVERITY_DEBUG},
          // After other output.
          {"log", " us: ",
           R"(:(?P<level>[0-5]):(?P<file>[\w./+-]+) *: *(?P<line>\d+) *:)",
           v1::SEVERITY_DEBUG},
      });
  return rules;
}

// What follows the head: the time, then the process in one of three ways.
const Rules& AmdStamps() {
  static const Rules& rules = *new Rules(
      "rocm",
      {
          {"log", " us: ", R"(^ *(?P<clock_us>\d+)d? us: )",
           v1::SEVERITY_DEBUG},
          {"log", "[pid:", R"(^\[pid: *(?P<pid>\d+) +tid: *(?P<tid>\w+) *\])",
           v1::SEVERITY_DEBUG},
          {"log", "[tid:", R"(^ *(?P<pid>\d+) *: \[tid:(?P<tid>\w+)\])",
           v1::SEVERITY_DEBUG},
      });
  return rules;
}

const Rules& AmdMessages() {
  constexpr auto kDebug = v1::SEVERITY_DEBUG;
  static const Rules& rules = *new Rules(
      "rocm",
      {
          {"launch", "ShaderName : ", "^ *ShaderName : ", kDebug},
          {"return", ": Returned ",
           R"(^ *(?P<function>\w+): Returned (?P<status>\w+)(?:.*duration: (?P<duration_us>\d+) us)?)",
           kDebug},
          {"dispatch", "Dispatch Header",
           R"(grid=(?P<grid>\[[\d, ]+\]), workgroup=(?P<workgroup>\[[\d, ]+\]), )"
           R"(private_seg_size=(?P<private_seg_size>\d+), group_seg_size=(?P<group_seg_size>\d+))",
           kDebug},
          {"argument", "Arg",
           R"(^ *Arg(?P<index>\d+): +(?P<name>[^=]*)= (?P<value>.*))", kDebug},
          {"call", " ( ", R"(^ *(?P<function>_*hip\w+) \( )", kDebug},
      });
  return rules;
}

class AmdRuntimeDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    // Level 0 is printed with logging off, just before an abort.
    constexpr std::array kSeverities = {
        v1::SEVERITY_FATAL, v1::SEVERITY_ERROR, v1::SEVERITY_WARNING,
        v1::SEVERITY_INFO,  v1::SEVERITY_DEBUG, v1::SEVERITY_DEBUG};
    if (!AmdHead().Apply(text, event)) return Claim::kNone;
    RaiseSeverity(kSeverities.at(FieldInteger(event, "level")), event);
    if (AmdStamps().Apply(text, event)) AmdStamps().Apply(text, event);
    // A fault from another thread can cut into any message.
    const absl::string_view message = text;
    if (AmdMessages().Apply(text, event) && event.type() == "launch") {
      event.set_kernel(
          EventText(text.substr(0, text.find("Memory access fault"))));
    }
    text = message;
    return Claim::kHead;
  }

  std::vector<std::string> NotableLines() const override {
    return {R"(:[012]:[\w./+-]* *: *\d+ *:)", "ShaderName : "};
  }
};

}  // namespace

std::unique_ptr<Dialect> NewAmdRuntimeDialect() {
  return std::make_unique<AmdRuntimeDialect>();
}

}  // namespace tunebank
