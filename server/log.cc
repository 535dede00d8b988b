#include "server/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "util/text.h"

namespace tunebank {
namespace {

void Log(spdlog::level::level_enum level, absl::string_view message) {
  static const auto kLogger = spdlog::stderr_color_mt("tunebankd");
  kLogger->log(level, Printable(message));
}

}  // namespace

void LogInfo(absl::string_view message) { Log(spdlog::level::info, message); }

void LogWarning(absl::string_view message) {
  Log(spdlog::level::warn, message);
}

void LogIfServerFault(const absl::Status& status) {
  if (absl::IsDataLoss(status) || absl::IsUnavailable(status) ||
      absl::IsResourceExhausted(status) || absl::IsInternal(status)) {
    Log(spdlog::level::err, status.message());
  }
}

}  // namespace tunebank
