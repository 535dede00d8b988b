// The head that PyTorch puts before each line of TORCH_LOGS and TORCH_TRACE.

#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& TorchHead() {
  static const Rules& rules = *new Rules(
      "torch",
      {{"log", "",
        R"(^(?P<level>[VIWEFC])\d{4} \d\d:\d\d:\d\d\.\d+ +(?P<pid>\d+) (?P<file>[^ :]+):(?P<line>\d+)\] ?)",
        v1::SEVERITY_DEBUG}});
  return rules;
}

const Rules& TorchTags() {
  static const Rules& rules = *new Rules(
      "torch",
      {{"log", "", R"(^\[(?P<compile_id>!?[\d-]+/[\d/_-]+)\] ?)",
        v1::SEVERITY_DEBUG},
       {"log", "", R"(^\[__(?P<artifact>\w+)\] ?)", v1::SEVERITY_DEBUG}});
  return rules;
}

class TorchLogsDialect : public Dialect {
 public:
  Claim Parse(absl::string_view& text, v1::Event& event) override {
    if (!TorchHead().Apply(text, event)) return Claim::kNone;
    const std::string level = FieldText(event, "level");
    RaiseSeverity(level == "V"   ? v1::SEVERITY_DEBUG
                  : level == "I" ? v1::SEVERITY_INFO
                  : level == "W" ? v1::SEVERITY_WARNING
                  : level == "E" ? v1::SEVERITY_ERROR
                                 : v1::SEVERITY_FATAL,
                  event);
    if (TorchTags().Apply(text, event)) TorchTags().Apply(text, event);
    return Claim::kHead;
  }

  std::vector<std::string> NotableLines() const override {
    return {R"([WEFC]\d{4} \d\d:\d\d:\d\d\.)"};
  }
};

}  // namespace

std::unique_ptr<Dialect> NewTorchLogsDialect() {
  return std::make_unique<TorchLogsDialect>();
}

}  // namespace tunebank
