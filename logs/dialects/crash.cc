// How processes end: what the shell, Python, PyTorch and `tunebank run` say.

#include "logs/dialects/dialects.h"

namespace tunebank {

std::unique_ptr<Dialect> NewCrashDialect() {
  constexpr auto kFatal = v1::SEVERITY_FATAL;
  constexpr auto kCrash = v1::FINDING_CRASH;
  static const Rules& rules = *new Rules(
      "process",
      {
          {"gpu_error", " error: an illegal ",
           "(?:CUDA|HIP) error: an illegal ", kFatal, v1::FINDING_FAULT},
          {"gpu_error", " error: misaligned ",
           "(?:CUDA|HIP) error: misaligned ", kFatal, v1::FINDING_FAULT},
          {"gpu_error", " error: device-side ",
           "(?:CUDA|HIP) error: device-side ", kFatal, v1::FINDING_FAULT},
          {"gpu_error", " error: unspecified launch",
           "(?:CUDA|HIP) error: unspecified launch", kFatal, v1::FINDING_FAULT},
          {"signal", "(core dumped)", R"([A-Z][a-z ]+\(core dumped\))", kFatal,
           kCrash},
          {"signal", "Segmentation fault", "Segmentation fault", kFatal,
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
