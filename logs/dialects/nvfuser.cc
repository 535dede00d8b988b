// nvFuser's dumps: fusion IR, logged operations, and scheduler and launch
// parameters. A line that defines or changes a Val has a `val` field for it.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "logs/dialects/dialects.h"

namespace tunebank {
namespace {

const Rules& NvfuserRules() {
  constexpr auto kDebug = v1::SEVERITY_DEBUG;
  static const Rules& rules = *new Rules(
      "nvfuser",
      {
          {"launch_parameters", "Launch Parameters: ", "Launch Parameters: "},
          {"operations", "Logged operations:", "^ *Logged operations:"},
          {"operation", "::",
           R"(^ *(?P<index>\d+)\) (?P<object>.+?) : (?P<class>\w+)::(?P<method>\w+)\((?P<receiver>.*)\): *(?P<arguments>.*))",
           kDebug},
          {"ir", "%kernel", R"(^%(?P<form>kernel\w*) \{)"},
          {"tensor", "[", R"(^ *(?P<val>T\d+_[gls](?:_\w+)?)\[)", kDebug},
          {"scheduler", "===== ",
           R"(^===== (?P<scheduler>[\w ]+) (?:Parameters|Stats) =+$)"},
          {"segments", "FUSION SEGMENTS",
           "^=+(?:FINISHED )?RUNNING FUSION SEGMENTS=+$"},
          {"profile", ", segment_id: ", R"(^name: (?P<kernel>\w+), )"},
          {"profile",
           "compile time: ", R"(^compile time: (?P<compile_ms>[\d.]+) ms, )"},
          {"profile", "input size: ",
           R"(^input size: (?P<input_bytes>\d+) bytes, output size: (?P<output_bytes>\d+) bytes, time: (?P<time_ms>[\d.]+) ms)"},
          {"bandwidth", "Effective Bandwidth: ",
           R"(^Effective Bandwidth: (?P<gb_per_second>[\d.]+) GB/s)"},
          {"occupancy", "blocks_per_sm=", R"(^num_sms=(?P<num_sms>\d+), )"},
      });
  return rules;
}

// Lines that mean something only within a block.
const Rules& NvfuserIrRules() {
  constexpr auto kDebug = v1::SEVERITY_DEBUG;
  static const Rules& rules = *new Rules(
      "nvfuser",
      {
          {"ir_end", "}", R"(^\}(?: // %kernel.*)?$)", kDebug},
          {"definition", " ",
           R"(^ +(?:= (?:(?P<op>\w+) ?\()?|[-+*/%<>&|^]+ |allreduce ))",
           kDebug},
          {"transform", " ",
           R"(^ +(?P<transform>(?:\w+ domain|contiguity|Split|Merge|Outer split|Resize)) ?: )",
           kDebug},
          {"scalar", " = ", R"(^(?P<val>[a-z]\d+) = )", kDebug},
          {"transforms", "TransformPrinter", "^TransformPrinter", kDebug},
      });
  return rules;
}

const Rules& NvfuserSchedulerRules() {
  static const Rules& rules = *new Rules(
      "nvfuser", {{"parameter", ": ", R"(^(?P<name>\w[\w ]*): (?P<value>.+))",
                   v1::SEVERITY_DEBUG}});
  return rules;
}

class NvfuserDialect : public RuleDialect {
 public:
  NvfuserDialect() : RuleDialect(NvfuserRules()) {}

  Claim Parse(absl::string_view& text, v1::Event& event) override {
    if (RuleDialect::Parse(text, event) == Claim::kAll) return Claim::kAll;
    if (block_ == Block::kIr && NvfuserIrRules().Apply(text, event)) {
      if (event.type() == "definition" || event.type() == "transform")
        AddTensor(event);
      if (event.type() == "ir_end") block_ = Block::kNone;
      return Claim::kAll;
    }
    if (block_ == Block::kScheduler &&
        NvfuserSchedulerRules().Apply(text, event))
      return Claim::kAll;
    if (!text.empty() && ++unknown_lines_ > kMaxUnknownLines)
      block_ = Block::kNone;
    return Claim::kNone;
  }

 private:
  enum class Block { kNone, kIr, kScheduler };
  // A dump may be cut short, so a block also ends at this many strange lines.
  static constexpr int kMaxUnknownLines = 8;

  void Refine(absl::string_view rest, v1::Event& event) override {
    const std::string& type = event.type();
    block_ = type == "ir" || type == "tensor" ? Block::kIr
             : type == "scheduler"            ? Block::kScheduler
                                              : Block::kNone;
    unknown_lines_ = 0;
    if (type == "launch_parameters" || type == "occupancy")
      AddEventFields(rest, '=', event);
    if (type == "profile") AddEventFields(rest, ':', event);
    if (type == "operations" || type == "ir") tensor_.clear();
    if (type == "tensor") {
      tensor_ = FieldText(event, "val");
      AddEventField("val", tensor_.substr(0, tensor_.find('_')), event);
    }
    if (type == "operation") RefineOperation(event);
  }

  // An operation on a tensor is followed by those that it does on its domain.
  void RefineOperation(v1::Event& event) {
    static const RE2 kAxis(R"(\b([irb][A-Za-z][A-Za-z.]*\d+))");
    const std::string object = FieldText(event, "object");
    if (FieldText(event, "class") == "TensorView") tensor_ = object;
    AddTensor(event);
    const std::string axes = object + " " + FieldText(event, "receiver");
    re2::StringPiece rest = axes;
    for (std::string axis; RE2::FindAndConsume(&rest, kAxis, &axis);)
      AddEventField("val", axis, event);
  }

  // As "T2_g" and as "T2": the suffix changes with its memory type.
  void AddTensor(v1::Event& event) const {
    if (tensor_.empty()) return;
    AddEventField("val", tensor_, event);
    AddEventField("val", tensor_.substr(0, tensor_.find('_')), event);
  }

  Block block_ = Block::kNone;
  int unknown_lines_ = 0;
  std::string tensor_;
};

}  // namespace

std::unique_ptr<Dialect> NewNvfuserDialect() {
  return std::make_unique<NvfuserDialect>();
}

}  // namespace tunebank
