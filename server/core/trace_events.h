#ifndef TUNEBANK_SERVER_CORE_TRACE_EVENTS_H_
#define TUNEBANK_SERVER_CORE_TRACE_EVENTS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/core/caller.h"
#include "server/core/message_source.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// Sets a line's number and as much of its text, around `column`, as is shown.
void FillTraceLine(uint64_t number, absl::string_view text, size_t column,
                   v1::TraceLine& line);

// Parses a trace's lines as they are read; only the text is stored. Some
// messages are empty, so that a client which has gone is noticed. Thread-safe.
// trace.proto documents the request.
absl::Status ReadEvents(const Engine& engine, const Caller& caller,
                        const v1::ReadEventsRequest& request,
                        ReplySink<v1::TraceLines> send);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_EVENTS_H_
