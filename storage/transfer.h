#ifndef TUNEBANK_STORAGE_TRANSFER_H_
#define TUNEBANK_STORAGE_TRANSFER_H_

// Moves a whole store out of an engine, and into another.

#include "absl/status/status.h"
#include "proto/backup_file.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Sends all that `engine` holds at one moment.
absl::Status ExportStore(const Engine& engine, BackupSink send);

// Fills an empty engine, and checks the result. FailedPrecondition if it is not
// empty; DataLoss if the check fails. After any error it is marked as
// unfinished, and another import may start over.
// `migrate` brings the records to the current format before they are checked.
absl::Status ImportStore(Engine& engine, BackupSource source,
                         absl::FunctionRef<absl::Status(Engine&)> migrate);

// FailedPrecondition if an import has left the store unfinished.
absl::Status CheckNoImportPending(const Engine& engine);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_TRANSFER_H_
