// AITemplate's Python log, and what its profiler programs print.

#include "absl/strings/str_replace.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& AitemplateHeads() {
  static const Rules& rules = *new Rules(
      "aitemplate",
      {
          {"log", "DEBUG <aitemplate", R"(DEBUG <(?P<file>aitemplate[\w.]*)> )",
           v1::SEVERITY_DEBUG},
          {"log", "INFO <aitemplate", R"(INFO <(?P<file>aitemplate[\w.]*)> )"},
          {"log", "WARNING <aitemplate",
           R"(WARNING <(?P<file>aitemplate[\w.]*)> )", v1::SEVERITY_WARNING},
          {"log", "ERROR <aitemplate", R"(ERROR <(?P<file>aitemplate[\w.]*)> )",
           v1::SEVERITY_ERROR},
      });
  return rules;
}

const Rules& AitemplateMessages() {
  static const Rules& rules = *new Rules(
      "aitemplate",
      {
          {"profile",
           "Profile: ", R"(^Profile: (?P<kernel>\w+): (?P<shape>\w+ == .*))"},
          {"cache_hit", "Load profiling result",
           R"(^Load profiling result for (?P<kernel>\w+) from cache: )"
           R"(\('(?P<algo>[^']*)', (?P<workspace>\d+)(?:, (?P<split_k>\d+))?)"},
          {"winner", "selected kernel: ",
           R"(^Profiler \((?P<profiler>.*)\) selected kernel: )"
           R"(best_algo='(?P<algo>[^']*)' workspace=(?P<workspace>\d+) split_k=(?P<split_k>\d+))"},
          {"candidate", "TIME:",
           R"(\bOP: ?(?P<algo>\w+)[, ]TIME: ?(?P<time_ms>[\d.e+-]+)[, ]WS: ?(?P<workspace>\d+))"},
          {"candidate", "TIME:", R"(^TIME: ?(?P<time_ms>[\d.e+-]+)$)"},
          {"workspace", "WS:", R"(^WS: ?(?P<workspace>\d+)$)"},
      });
  return rules;
}

class AitemplateDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    const bool has_head = AitemplateHeads().Apply(text, event);
    if (!AitemplateMessages().Apply(text, event))
      return has_head ? Claim::kHead : Claim::kNone;
    if (event.type() == "profile") {
      AddEventFields(absl::StrReplaceAll(FieldText(event, "shape"),
                                         {{"&&", ","}, {"==", "="}}),
                     '=', event);
    }
    return Claim::kAll;
  }

  std::vector<std::string> NotableLines() const override {
    std::vector<std::string> lines = AitemplateHeads().NotableLines();
    for (std::string& line : AitemplateMessages().NotableLines())
      lines.push_back(std::move(line));
    return lines;
  }
};

}  // namespace

std::unique_ptr<Dialect> NewAitemplateDialect() {
  return std::make_unique<AitemplateDialect>();
}

}  // namespace tunebank
