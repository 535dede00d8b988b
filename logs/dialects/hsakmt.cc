// libhsakmt (HSAKMT_DEBUG_LEVEL). Its lines have no head and state no level, so
// only those with telling words can be recognised.

#include "logs/dialects/dialects.h"

namespace tunebank {

std::unique_ptr<Dialect> NewHsakmtDialect() {
  constexpr auto kDebug = v1::SEVERITY_DEBUG;
  static const Rules& rules = *new Rules(
      "hsakmt",
      {
          {"failure", "] failed", R"(^\[(?P<function>hsaKmt\w+)\] failed)",
           v1::SEVERITY_ERROR},
          {"call", "[hsaKmt",
           R"(^\[(?P<function>hsaKmt\w+)\](?: node (?P<node>\d+)| (?:address|pointer) (?P<address>\w+))?)",
           kDebug},
          {"bind", "bind_mem_to_numa",
           R"(^bind_mem_to_numa mem (?P<address>\w+) flags (?P<flags>\w+) size (?P<size>\w+) node_id (?P<node>\d+))",
           kDebug},
          {"acquire", "acquiring VM for",
           R"(^acquiring VM for (?P<gpu_id>\w+) using \d+)"},
          {"aperture", "SVM ",
           R"(^SVM (?:alt )?\((?P<kind>[\w-]+)\): +(?P<start>\w+) - (?P<end>\w+))"},
          {"failure", "Failed to map remapped mmio",
           "^Failed to map remapped mmio page", v1::SEVERITY_ERROR},
      });
  return std::make_unique<RuleDialect>(rules);
}

}  // namespace tunebank
