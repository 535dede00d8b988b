// clang's -Rpass-analysis=kernel-resource-usage, which never names the arch.

#include "absl/strings/str_cat.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& RemarkRules() {
  static const Rules& rules = *new Rules(
      "amdgpu",
      {
          {"function", "Function Name: ",
           R"(remark: Function Name: (?P<kernel>.*?)(?: \[-Rpass|$))"},
          {.type = "spills",
           .cue = "GPRs Spill: ",
           .pattern =
               R"(remark: +(?:SGPRs Spill: (?P<sgpr_spills>\d+)|VGPRs Spill: (?P<vgpr_spills>\d+)))",
           .notable = true},
          {"resource", "remark: ",
           R"(remark: +(?:(?:Total)?SGPRs: (?P<sgprs>\d+)|VGPRs: (?P<vgprs>\d+)|AGPRs: (?P<agprs>\d+)|)"
           R"(ScratchSize \[bytes/(?:lane|thread)\]: (?P<scratch_bytes>\d+)|Dynamic Stack: (?P<dynamic_stack>\w+)|)"
           R"(Occupancy \[waves/SIMD\]: (?P<occupancy>\d+)|LDS Size \[bytes/block\]: (?P<lds_bytes>\d+)))"},
          {"lds_limit", "local memory (",
           R"(error: (?P<summary>local memory \((?P<required>\d+)\) exceeds limit \((?P<limit>\d+)\)) in (?:function )?'(?P<kernel>.*)')",
           v1::SEVERITY_ERROR, v1::FINDING_SHARED_MEMORY},
      });
  return rules;
}

class AmdgpuRemarksDialect : public RuleDialect {
 public:
  AmdgpuRemarksDialect() : RuleDialect(RemarkRules()) {}

  Claim Parse(absl::string_view& text, v1::Event& event) override {
    static const RE2 kPlace(R"(^([^ :]+):(\d+):\d+: )", kAnyBytes);
    const absl::string_view line = text;
    if (RuleDialect::Parse(text, event) == Claim::kNone) return Claim::kNone;
    re2::StringPiece file;
    uint32_t number = 0;
    if (RE2::PartialMatch(ToRe2(line), kPlace, &file, &number)) {
      event.set_file(EventText(FromRe2(file)));
      event.set_file_line(number);
    }
    return Claim::kAll;
  }

 private:
  void Refine(absl::string_view /*rest*/, v1::Event& event) override {
    if (event.type() == "function") kernel_ = event.kernel();
    if (event.kernel().empty()) event.set_kernel(kernel_);
    if (const int64_t count = FieldInteger(event, "vgpr_spills"); count > 0) {
      AddFinding(v1::FINDING_SPILL, absl::StrCat(count, " VGPRs spilled"),
                 event);
    }
    if (const int64_t count = FieldInteger(event, "sgpr_spills"); count > 0) {
      AddFinding(v1::FINDING_SPILL, absl::StrCat(count, " SGPRs spilled"),
                 event);
    }
  }

  std::string kernel_;
};

}  // namespace

std::unique_ptr<Dialect> NewAmdgpuRemarksDialect() {
  return std::make_unique<AmdgpuRemarksDialect>();
}

}  // namespace tunebank
