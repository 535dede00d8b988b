#ifndef TUNEBANK_SERVER_CORE_PUSH_H_
#define TUNEBANK_SERVER_CORE_PUSH_H_

#include "absl/status/statusor.h"
#include "server/core/aliases.h"
#include "server/core/caller.h"
#include "server/core/message_source.h"
#include "server/core/sequencer.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Receives a bundle and commits it, with all its new winners, in one
// transaction. Thread-safe. service.proto documents the requests and errors.
absl::StatusOr<v1::PushBundleResponse> PushBundle(
    Engine& engine, Sequencer& sequencer, EntryTable& entries, Aliases& aliases,
    const Caller& caller, MessageSource<v1::PushBundleRequest> next);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_PUSH_H_
