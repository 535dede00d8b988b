#ifndef TUNEBANK_SERVER_CORE_RESULTS_H_
#define TUNEBANK_SERVER_CORE_RESULTS_H_

#include "absl/status/statusor.h"
#include "proto/selector.h"
#include "server/core/aliases.h"
#include "server/core/caller.h"
#include "server/core/usage.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// The answer from the storage itself, past the caches. A hit has its winner's
// candidates.
absl::StatusOr<v1::Answer> ReadAnswer(const Reader& reader,
                                      const Caller& caller,
                                      const Selector& selector,
                                      Fallback fallback);

// InvalidArgument if that many keys, or answers of that size, pass a limit.
absl::Status CheckLookupSize(size_t keys, size_t bytes);

// Looks up and stores single results. Thread-safe. service.proto documents the
// requests and their errors.
class Results {
 public:
  // All must outlive this.
  Results(Engine& engine, EntryTable& entries, Aliases& aliases, Usage& usage)
      : engine_(engine), entries_(entries), aliases_(aliases), usage_(usage) {}

  absl::StatusOr<v1::PackedLookupResponse> Lookup(
      const Caller& caller, const v1::PackedLookupRequest& request);
  absl::StatusOr<v1::LookupResponse> Lookup(const Caller& caller,
                                            const v1::LookupRequest& request);

  absl::StatusOr<v1::PutResponse> Put(const Caller& caller,
                                      const v1::PutRequest& request);

 private:
  absl::StatusOr<v1::PutResponse> PutNamed(const Caller& caller,
                                           const Selector& selector,
                                           v1::Measurement measurement,
                                           const v1::Origin& origin);

  Engine& engine_;
  EntryTable& entries_;
  Aliases& aliases_;
  Usage& usage_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_RESULTS_H_
