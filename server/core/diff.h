#ifndef TUNEBANK_SERVER_CORE_DIFF_H_
#define TUNEBANK_SERVER_CORE_DIFF_H_

#include "absl/status/status.h"
#include "server/core/caller.h"
#include "server/core/message_source.h"
#include "storage/entry_table.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// Holds both sides' winners in memory. Thread-safe. advice.proto documents the
// request.
absl::Status Diff(const Engine& engine, const EntryTable& entries,
                  const Caller& caller, const v1::DiffRequest& request,
                  ReplySink<v1::DiffRows> send);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_DIFF_H_
