#include "storage/transfer.h"

#include <utility>

#include "proto/limits.h"
#include "storage/integrity.h"
#include "storage/records.h"
#include "util/errors.h"

namespace tunebank {
namespace {

std::string ImportMarker() { return TablePrefix(Table::kImport, ""); }

// Visits every record, counter and chunk, until the visitor returns false.
using StoreVisitor = absl::FunctionRef<absl::StatusOr<bool>(
    Space, const std::string& key, absl::string_view value)>;
absl::Status ScanStore(const Reader& reader, StoreVisitor visit) {
  const auto scan = [&](Space space, const std::string& prefix) {
    return reader.Scan(space, prefix, "",
                       [&](absl::string_view rest, absl::string_view value) {
                         return visit(space, absl::StrCat(prefix, rest), value);
                       });
  };
  for (const Table table : kStoredTables)
    RETURN_IF_ERROR(
        scan(table == Table::kCounters ? Space::kCounters : Space::kRecords,
             {static_cast<char>(table)}));
  return scan(Space::kChunks, "");
}

absl::Status SetImportMarker(Engine& engine, bool present) {
  return engine.Transact({}, [&](const Reader& /*reader*/, Batch& batch) {
    present ? batch.Put(Space::kRecords, ImportMarker(), "")
            : batch.Delete(Space::kRecords, ImportMarker());
    return absl::OkStatus();
  });
}

absl::Status EmptyStore(Engine& engine) {
  const bool is_unfinished =
      absl::IsFailedPrecondition(CheckNoImportPending(engine));
  Batch batch;
  RETURN_IF_ERROR(ScanStore(
      engine,
      [&](Space space, const std::string& key,
          absl::string_view /*value*/) -> absl::StatusOr<bool> {
        if (!is_unfinished && key != TablePrefix(Table::kMigrated, ""))
          return absl::FailedPreconditionError(
              "the store is not empty, so nothing was changed");
        batch.Delete(space, key);
        if (batch.changes().size() == limits::kPageSize)
          RETURN_IF_ERROR(engine.Stage(std::exchange(batch, {})));
        return true;
      }));
  return engine.Stage(batch);
}

}  // namespace

absl::Status ExportStore(const Engine& engine, BackupSink send) {
  v1::BackupPart part;
  size_t bytes = 0;
  uint64_t count = 0;
  RETURN_IF_ERROR(
      ScanStore(*engine.NewSnapshot(),
                [&](Space space, const std::string& key,
                    absl::string_view value) -> absl::StatusOr<bool> {
                  v1::BackupPart::Record& record = *part.add_records();
                  record.set_space(static_cast<uint32_t>(space));
                  record.set_key(key);
                  record.mutable_value()->assign(value.data(), value.size());
                  ++count;
                  bytes += key.size() + value.size();
                  if (bytes < limits::kMiB) return true;
                  RETURN_IF_ERROR(send(part));
                  part.Clear();
                  bytes = 0;
                  return true;
                }));
  part.set_record_count(count);
  return send(part);
}

absl::Status ImportStore(Engine& engine, BackupSource source,
                         absl::FunctionRef<absl::Status(Engine&)> migrate) {
  RETURN_IF_ERROR(EmptyStore(engine));
  RETURN_IF_ERROR(SetImportMarker(engine, true));
  RETURN_IF_ERROR(source([&](const v1::BackupPart& part) {
    Batch batch;
    for (const v1::BackupPart::Record& record : part.records()) {
      if (record.space() > static_cast<uint32_t>(Space::kCounters))
        return BadInput("the backup has a record of an unknown kind");
      const auto space = static_cast<Space>(record.space());
      space == Space::kCounters
          ? batch.Increment(record.key(), DecodeCounter(record.value()))
          : batch.Put(space, record.key(), record.value());
    }
    return engine.Stage(batch);
  }));
  RETURN_IF_ERROR(migrate(engine));
  ASSIGN_OR_RETURN(const v1::CheckReport report, CheckStore(engine));
  if (report.problem_count() != 0)
    return absl::DataLossError(
        absl::StrCat("the copy fails its check: ", report.problems(0)));
  return SetImportMarker(engine, false);
}

absl::Status CheckNoImportPending(const Engine& engine) {
  ASSIGN_OR_RETURN(const auto marker,
                   engine.Get(Space::kRecords, ImportMarker()));
  return marker.has_value() ? absl::FailedPreconditionError(
                                  "a restore or a copy into this store did not "
                                  "finish; run it again")
                            : absl::OkStatus();
}

}  // namespace tunebank
