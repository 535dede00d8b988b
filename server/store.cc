#include "server/store.h"

#include <iostream>

#include "proto/describe.h"
#include "server/migration.h"
#include "storage/engine/postgres_engine.h"
#include "storage/engine/rocksdb_engine.h"
#include "storage/integrity.h"
#include "storage/transfer.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

bool IsPostgresUrl(const std::string& text) {
  return text.starts_with("postgresql://") || text.starts_with("postgres://");
}

absl::StatusOr<std::unique_ptr<Engine>> OpenPostgres(const std::string& url) {
  if (!IsPostgresUrl(url))
    return BadInput("--storage takes a postgresql:// URL");
  return OpenPostgresEngine(url, DataFolder::kFormatVersion);
}

// For a command, which on PostgreSQL has no use for a data folder.
absl::StatusOr<Store> OpenOffline(const ServerOptions& options) {
  if (options.storage.empty()) return Store::Open(options);
  Store store;
  ASSIGN_OR_RETURN(store.engine, OpenPostgres(options.storage));
  return store;
}

absl::StatusOr<Store> OpenExisting(const ServerOptions& options) {
  if (options.storage.empty() && !Exists(options.data / "FORMAT"))
    return FileError(options.data / "FORMAT", ENOENT);
  return OpenOffline(options);
}

absl::Status Copy(const ServerOptions& options,
                  const std::string& destination) {
  ASSIGN_OR_RETURN(const Store from, OpenExisting(options));
  RETURN_IF_ERROR(CheckNoImportPending(*from.engine));
  ASSIGN_OR_RETURN(const Store to, IsPostgresUrl(destination)
                                       ? OpenOffline({.storage = destination})
                                       : OpenOffline({.data = destination}));
  RETURN_IF_ERROR(ImportStore(
      *to.engine,
      [&](BackupSink sink) { return ExportStore(*from.engine, sink); },
      Migrate));
  std::cout << "Copied and checked.\n";
  return absl::OkStatus();
}

absl::Status Restore(const ServerOptions& options, const std::string& file) {
  // Read through first, so that a damaged file changes nothing.
  RETURN_IF_ERROR(ReadBackupFile(
      file, [](const v1::BackupPart& /*part*/) { return absl::OkStatus(); }));
  ASSIGN_OR_RETURN(const Store store, OpenOffline(options));
  RETURN_IF_ERROR(ImportStore(
      *store.engine,
      [&](BackupSink sink) { return ReadBackupFile(file, sink); }, Migrate));
  std::cout << "Restored and checked.\n";
  return absl::OkStatus();
}

absl::Status CheckOffline(const ServerOptions& options) {
  ASSIGN_OR_RETURN(const Store store, OpenExisting(options));
  if (CheckNoImportPending(*store.engine).ok())
    RETURN_IF_ERROR(Migrate(*store.engine));
  ASSIGN_OR_RETURN(const v1::CheckReport report, CheckStore(*store.engine));
  for (const std::string& problem : report.problems())
    std::cout << problem << "\n";
  std::cout << DescribeCheck(report) << "\n";
  return report.problem_count() == 0
             ? CheckNoImportPending(*store.engine)
             : absl::DataLossError("the store is damaged");
}

}  // namespace

absl::StatusOr<Store> Store::Open(const ServerOptions& options) {
  Store store;
  ASSIGN_OR_RETURN(store.folder, DataFolder::Open(options.data));
  const auto warn = [](absl::string_view message) {
    LogWarning("storage", {{"cause", message}});
  };
  ASSIGN_OR_RETURN(
      store.engine,
      options.storage.empty()
          ? OpenRocksDbEngine(store.folder->database(), {.warn = warn})
          : OpenPostgres(options.storage));
  return store;
}

absl::Status RunStoreCommand(const ServerCommand& command) {
  if (command.kind == ServerCommand::Kind::kCopy)
    return Copy(command.options, command.argument);
  return command.kind == ServerCommand::Kind::kRestore
             ? Restore(command.options, command.argument)
             : CheckOffline(command.options);
}

}  // namespace tunebank
