#ifndef TUNEBANK_SERVER_MIGRATION_H_
#define TUNEBANK_SERVER_MIGRATION_H_

#include "absl/status/status.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Brings a store of format 1 to format 2, and logs how many winners change. It
// does nothing to a store that has been migrated, and may be killed and run
// again. Errors are the engine's.
absl::Status Migrate(Engine& engine);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_MIGRATION_H_
