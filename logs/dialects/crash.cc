// How processes end: what shells, compilers, Python, PyTorch and `tunebank run`
// say.

#include "logs/dialects/dialects.h"

namespace tunebank {

std::unique_ptr<Dialect> NewCrashDialect() {
  constexpr auto kFatal = v1::SEVERITY_FATAL;
  constexpr auto kFault = v1::FINDING_FAULT;
  constexpr auto kCrash = v1::FINDING_CRASH;
  static const Rules& rules = *new Rules(
      "process",
      {
          {"gpu_error", "an illegal ",
           R"((?:CUDA|HIP)(?: error|\]): .*an illegal )", kFatal, kFault},
          {"gpu_error", "misaligned address",
           R"((?:CUDA|HIP)(?: error|\]): .*misaligned address)", kFatal,
           kFault},
          {"gpu_error", "CUDA error: ",
           "CUDA error: (?:device-side|unspecified launch|the launch "
           "timed|uncorrectable)",
           kFatal, kFault},
          {"gpu_error", "HIP error: ",
           "HIP error: (?:device-side|unspecified launch|the launch "
           "timed|uncorrectable)",
           kFatal, kFault},
          {"signal", "(core dumped)", R"([A-Z][a-z ]+\(core dumped\))", kFatal,
           kCrash},
          {"signal", "Fatal Python error: ", "Fatal Python error: ", kFatal,
           kCrash},
          {"signal", "Segmentation fault", R"((?:^|[^"'])Segmentation fault)",
           kFatal, kCrash},
          {"signal", ") received by PID",
           R"(Signal (?P<signal>\d+) \(SIG\w+\) received by PID)", kFatal,
           kCrash},
          {"compile_error", "error: ",
           R"(^(?P<file>[^\s:(]+\.(?:cu|cuh|hip|c|cc|cpp|h|hpp))[:(](?P<line>\d+)(?:\)|:\d+)?: (?:fatal |catastrophic )?error: )",
           v1::SEVERITY_ERROR, kCrash},
          {"compile_error", "nvcc fatal", "^nvcc fatal *: ", v1::SEVERITY_ERROR,
           kCrash},
          {"traceback", "Traceback (most recent call last)",
           R"(^Traceback \(most)", v1::SEVERITY_ERROR},
          {"exit", "tunebank run: the command ",
           R"(^tunebank run: (?P<summary>the command (?:exited with (?P<status>\d+)|was killed by signal (?P<signal>\d+).*)))",
           kFatal, kCrash},
          {"gap", "tunebank run: lost ",
           R"(^tunebank run: lost (?P<bytes>\d+) bytes)", v1::SEVERITY_WARNING},
      });
  return std::make_unique<RuleDialect>(rules);
}

}  // namespace tunebank
