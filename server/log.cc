#include "server/log.h"

#include <atomic>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/json.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kComplaintsPerSecond = 20;

std::atomic<LogFormat> log_format = LogFormat::kText;

void Log(const char* level, absl::string_view event, LogFields fields) {
  const std::string time = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(),
                                            absl::UTCTimeZone());
  std::string line;
  if (log_format == LogFormat::kJson) {
    Json object = {
        {"time", time}, {"level", level}, {"event", std::string(event)}};
    for (const auto& [name, value] : fields)
      object[std::string(name)] = std::string(value);
    line = JsonText(object);
  } else {
    line = absl::StrCat(time, " ", level, " ", event);
    for (const auto& [name, value] : fields)
      absl::StrAppend(&line, " ", name, "=", ShellWord(Printable(value)));
  }
  std::fputs((line + "\n").c_str(), stderr);
}

bool MayComplain() {
  static std::atomic<int64_t> second = 0;
  static std::atomic<int> count = 0;
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  if (second.exchange(now) != now) count = 0;
  return ++count <= kComplaintsPerSecond;
}

}  // namespace

void SetLogFormat(LogFormat format) { log_format = format; }

void LogInfo(absl::string_view event, LogFields fields) {
  Log("info", event, fields);
}

void LogWarning(absl::string_view event, LogFields fields) {
  if (MayComplain()) Log("warning", event, fields);
}

void LogIfServerFault(const absl::Status& status) {
  const bool is_fault =
      absl::IsDataLoss(status) || absl::IsUnavailable(status) ||
      absl::IsResourceExhausted(status) || absl::IsInternal(status);
  if (is_fault && MayComplain())
    Log("error", "failed",
        {{"code", absl::StatusCodeToString(status.code())},
         {"cause", status.message()}});
}

}  // namespace tunebank
