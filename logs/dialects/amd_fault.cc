// Memory faults, hangs and aborts, from ROCm and from the amdgpu driver. One
// may start in the middle of a line, and a pasted one may be wrapped.

#include "logs/dialects/dialects.h"

namespace tunebank {

std::unique_ptr<Dialect> NewAmdFaultDialect() {
  constexpr auto kFatal = v1::SEVERITY_FATAL;
  constexpr auto kError = v1::SEVERITY_ERROR;
  constexpr auto kFault = v1::FINDING_FAULT;
  static const Rules& rules = *new Rules(
      "rocm",
      {
          {"memory_fault", "Memory access fault by GPU",
           R"(Memory access fault by GPU(?: node-(?P<node>\d+))?(?: \(Agent handle: \w+\))?)"
           R"((?: on address (?P<address>0x[0-9a-f]+|\(nil\)))?(?:.*Reason: (?P<reason>[^.]*))?)",
           kFatal, kFault},
          {"hang", "HW Exception by GPU",
           R"(HW Exception by GPU node-(?P<node>\d+)(?:.*reason ?: ?(?P<reason>.*))?)",
           kFatal, kFault},
          {"memory_fault", "Memory Fault Error [",
           R"(Memory Fault Error \[host: [^,]*, GPU index: (?P<gpu>\d+),)"
           R"((?: faulting addr: (?P<address>\w+), kernel: (?P<kernel>.*)\])?)",
           kFatal, kFault},
          {"memory_fault", "faulting addr: ",
           R"(^ *(?P<summary>faulting addr: (?P<address>\w+)), kernel: (?P<kernel>.*)\])",
           kFatal, kFault},
          {"reason", "Reason: ",
           R"(^ +Reason: (?P<reason>(?:Page not|Write access|Execute access|Host access|[DS]RAM ECC|Generic hang)[^.]*))",
           kError},
          {"abort", "aborting with error",
           R"(aborting with error ?: (?P<error>HSA_STATUS_\w+)(?:.* code: (?P<code>\w+))?)",
           kFatal, kFault},
          {"abort", "aborting with status",
           R"(aborting with status: (?P<code>0x\w+))", kFatal, kFault},
          {"page_fault", "page fault (",
           R"(\[(?P<hub>(?:gfx|mm)hub\d*)\] (?:(?:no-)?retry )?page fault \((?:.*vmid:(?P<vmid>\d+) pasid:(?P<pasid>\d+))?)",
           kFatal, kFault},
          {"page_fault", "in page starting at",
           R"(amdgpu.* in page starting at address (?P<address>\w+))", kError},
          {"page_fault", "PROTECTION_FAULT_STATUS",
           R"(VM_L2_PROTECTION_FAULT_STATUS: ?(?P<status>\w+))", kError},
          {"driver", "amdgpu: ", R"(amdgpu [\da-f:.]+ amdgpu: )"},
      });
  return std::make_unique<RuleDialect>(rules);
}

}  // namespace tunebank
