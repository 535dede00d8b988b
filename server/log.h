// The server's log, on standard error. Thread-safe. Never pass it a token.

#ifndef TUNEBANK_SERVER_LOG_H_
#define TUNEBANK_SERVER_LOG_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tunebank {

void LogInfo(absl::string_view message);
void LogWarning(absl::string_view message);

// Logs the errors that are the operator's to mend, and not the caller's.
void LogIfServerFault(const absl::Status& status);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_LOG_H_
