#ifndef TUNEBANK_SERVER_CORE_CATALOG_H_
#define TUNEBANK_SERVER_CORE_CATALOG_H_

#include "absl/status/statusor.h"
#include "server/core/auth.h"
#include "storage/engine/engine.h"
#include "storage/entry_table.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Lets people browse entries. Thread-safe. service.proto documents the requests
// and their errors.
class Catalog {
 public:
  // Both must outlive this.
  Catalog(const Engine& engine, const EntryTable& entries)
      : engine_(engine), entries_(entries) {}

  absl::StatusOr<v1::ListEntriesResponse> ListEntries(
      const Caller& caller, const v1::ListEntriesRequest& request) const;

  absl::StatusOr<v1::GetEntriesResponse> GetEntries(
      const Caller& caller, const v1::GetEntriesRequest& request) const;

 private:
  const Engine& engine_;
  const EntryTable& entries_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_CATALOG_H_
