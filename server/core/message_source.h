// How the core takes and gives streams, whatever the door.

#ifndef TUNEBANK_SERVER_CORE_MESSAGE_SOURCE_H_
#define TUNEBANK_SERVER_CORE_MESSAGE_SOURCE_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "util/errors.h"

namespace tunebank {

// Yields the messages of an upload one by one, and false after the last.
template <typename Message>
using MessageSource = absl::FunctionRef<bool(Message&)>;

// Sends a message. An error stops the stream, and is the result of its call.
template <typename Message>
using ReplySink = absl::FunctionRef<absl::Status(const Message&)>;

// The error for an upload whose source ran dry before its commit.
inline absl::Status EndedBeforeCommit() {
  return BadInput("the upload ended before its commit, so nothing was stored");
}

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_MESSAGE_SOURCE_H_
