// The code that Inductor generates, in a TORCH_TRACE or under
// TORCH_LOGS=output_code. It ties each Triton kernel's file to a name and an
// arch.

#include <utility>

#include "absl/strings/str_replace.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& GeneratedCodeRules() {
  constexpr auto kDebug = v1::SEVERITY_DEBUG;
  static const Rules& rules = *new Rules(
      "inductor",
      {
          {"kernel_path", "# kernel path: ",
           R"(^\s*# kernel path: (?:.*/)?(?P<path>\w+\.py)$)", kDebug,
           v1::FINDING_NONE, true},
          {"kernel_source", " = async_compile.triton(",
           R"( = async_compile\.triton\('(?P<kernel>\w+)')", kDebug},
          {"size_hints", "size_hints={",
           R"(^\s+size_hints=\{(?P<hints>['\w:, ]+)\})", kDebug,
           v1::FINDING_NONE, true},
          {"kernel_device", "DeviceProperties(type=",
           R"(DeviceProperties\(type='(?:cuda|hip)', index=\w+, multi_processor_count=(?P<units>\d+), cc='?(?P<cc>[\w:+-]+))",
           kDebug, v1::FINDING_NONE, true},
      });
  return rules;
}

class InductorCodeDialect : public RuleDialect {
 public:
  InductorCodeDialect() : RuleDialect(GeneratedCodeRules()) {}

 private:
  struct Source {
    std::string kernel;
    std::string path;
    std::string hints;
  };

  void Refine(absl::string_view /*rest*/, v1::Event& event) override {
    if (event.type() == "kernel_path") {
      next_path_ = FieldText(event, "path");
    } else if (event.type() == "kernel_source") {
      source_ = {event.kernel(), std::exchange(next_path_, "")};
    } else if (event.type() == "size_hints") {
      source_.hints = absl::StrReplaceAll(FieldText(event, "hints"),
                                          {{"'", ""}, {" ", ""}, {":", "="}});
    } else {
      const Source source = std::exchange(source_, {});
      event.set_kernel(source.kernel);
      AddEventField("path", source.path, event);
      AddEventField("hints", source.hints, event);
    }
  }

  std::string next_path_;
  Source source_;
};

}  // namespace

std::unique_ptr<Dialect> NewInductorCodeDialect() {
  return std::make_unique<InductorCodeDialect>();
}

}  // namespace tunebank
