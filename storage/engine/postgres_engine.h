#ifndef TUNEBANK_STORAGE_ENGINE_POSTGRES_ENGINE_H_
#define TUNEBANK_STORAGE_ENGINE_POSTGRES_ENGINE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "storage/engine/engine.h"

namespace tunebank {

// Opens the store in the database that a libpq URL names, or makes its tables.
// Any number of engines may share it. FailedPrecondition if it has a later
// `format_version`.
absl::StatusOr<std::unique_ptr<Engine>> OpenPostgresEngine(
    const std::string& url, int format_version);

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_POSTGRES_ENGINE_H_
