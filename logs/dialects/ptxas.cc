// ptxas -v. Warnings and errors come before the block of their kernel.

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& PtxasRules() {
  static const Rules& rules = *new Rules(
      "ptxas",
      {
          {"function", "Compiling entry function '",
           R"(ptxas info *: Compiling entry function '(?P<kernel>[^']+)' for '(?P<arch>\w+)')"},
          {"properties", "Function properties for ",
           R"(ptxas info *: Function properties for (?P<kernel>\S+))"},
          {.type = "frame",
           .cue = " bytes spill stores",
           .pattern =
               R"((?P<stack_bytes>\d+) bytes stack frame, (?P<spill_store_bytes>\d+) bytes spill stores, (?P<spill_load_bytes>\d+) bytes spill loads)",
           .notable = true},
          {"registers", " registers",
           R"(ptxas info *: Used (?P<registers>\d+) registers(?:, used (?P<barriers>\d+) barriers)?(?:.* (?P<shared_bytes>\d+) bytes smem)?)"},
          {"compile_time", "Compile time = ",
           R"(ptxas info *: Compile time = (?P<compile_ms>[\d.]+) ms)"},
          {"module", " bytes gmem",
           R"(ptxas info *: (?P<global_bytes>\d+) bytes gmem)"},
          {"spill", "Registers are spilled",
           R"(Registers are spilled to local memory in function '(?P<kernel>[^']+)', )"
           R"((?P<spill_store_bytes>\d+) bytes spill stores, (?P<spill_load_bytes>\d+) bytes spill loads)",
           v1::SEVERITY_WARNING},
          {"shared_limit", "uses too much shared data",
           R"(Entry function '(?P<kernel>[^']+)' uses too much shared data \()",
           v1::SEVERITY_ERROR},
          {"message", "ptxas info", "ptxas info *: "},
          {"message", "ptxas warning",
           R"(ptxas warning *: (?:.*function '(?P<kernel>[^']+)')?)",
           v1::SEVERITY_WARNING},
          {"message", "ptxas error", "ptxas error *: ", v1::SEVERITY_ERROR,
           v1::FINDING_CRASH},
          {"message", "ptxas fatal", "ptxas fatal *: ", v1::SEVERITY_FATAL,
           v1::FINDING_CRASH},
      });
  return rules;
}

class PtxasDialect : public RuleDialect {
 public:
  PtxasDialect() : RuleDialect(PtxasRules()) {}

 private:
  void Refine(absl::string_view rest, v1::Event& event) override {
    const std::string& type = event.type();
    if (type == "function") arch_ = FieldText(event, "arch");
    if (type == "function" || type == "properties") kernel_ = event.kernel();
    if (type == "frame" || type == "registers" || type == "compile_time") {
      event.set_kernel(kernel_);
      if (!arch_.empty()) AddEventField("arch", arch_, event);
    }
    const int64_t stores = FieldInteger(event, "spill_store_bytes");
    const int64_t loads = FieldInteger(event, "spill_load_bytes");
    if (stores > 0 || loads > 0) {
      AddFinding(v1::FINDING_SPILL,
                 absl::StrCat(stores, " bytes of spill stores and ", loads,
                              " of loads"),
                 event);
    }
    if (type == "shared_limit") RefineSharedLimit(rest, event);
  }

  static void RefineSharedLimit(absl::string_view rest, v1::Event& event) {
    static const RE2 kSizes(R"(^(0x\w+) bytes, (0x\w+) max)", kAnyBytes);
    int64_t required = 0;
    int64_t limit = 0;
    if (!RE2::PartialMatch(ToRe2(rest), kSizes, RE2::Hex(&required),
                           RE2::Hex(&limit))) {
      return AddFinding(v1::FINDING_SHARED_MEMORY, "too much shared memory",
                        event);
    }
    AddEventField("required", absl::StrCat(required), event);
    AddEventField("limit", absl::StrCat(limit), event);
    AddFinding(v1::FINDING_SHARED_MEMORY,
               absl::StrCat("shared memory (", required, ") exceeds limit (",
                            limit, ")"),
               event);
  }

  std::string kernel_;
  std::string arch_;
};

}  // namespace

std::unique_ptr<Dialect> NewPtxasDialect() {
  return std::make_unique<PtxasDialect>();
}

}  // namespace tunebank
