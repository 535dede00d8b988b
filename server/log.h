#ifndef TUNEBANK_SERVER_LOG_H_
#define TUNEBANK_SERVER_LOG_H_

// The server's log, on standard error: a line for each event, with named
// fields. Thread-safe. Never pass it a token.

#include <initializer_list>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tunebank {

enum class LogFormat { kText, kJson };
void SetLogFormat(LogFormat format);

using LogFields =
    std::initializer_list<std::pair<absl::string_view, absl::string_view>>;
void LogInfo(absl::string_view event, LogFields fields = {});

// These two drop what comes faster than 20 lines a second.
void LogWarning(absl::string_view event, LogFields fields = {});
// Logs the errors that are the operator's to mend, and not the caller's.
void LogIfServerFault(const absl::Status& status);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_LOG_H_
