#include "client/formats/sqlite.h"

#include <sqlite3.h>

#include <cstring>

#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<Database> Database::Load(absl::string_view bytes) {
  Database database;
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open(":memory:", &handle);
  database.handle_.reset(handle, sqlite3_close);
  RETURN_IF_ERROR(database.Check(opened));
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  if (bytes.empty()) return database;
  auto* copy = static_cast<unsigned char*>(sqlite3_malloc64(bytes.size()));
  if (copy == nullptr) return BadInput("the database is too large");
  std::memcpy(copy, bytes.data(), bytes.size());
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  RETURN_IF_ERROR(database.Check(sqlite3_deserialize(
      handle, "main", copy, size, size,
      SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY)));
  return database;
}

absl::Status Database::Run(const std::string& statement,
                           const std::vector<std::string>& values,
                           absl::FunctionRef<absl::Status(const Row&)> visit) {
  sqlite3_stmt* prepared = nullptr;
  RETURN_IF_ERROR(Check(sqlite3_prepare_v2(handle_.get(), statement.c_str(), -1,
                                           &prepared, nullptr)));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(
      prepared, sqlite3_finalize);
  int place = 0;
  for (const std::string& value : values) {
    RETURN_IF_ERROR(Check(sqlite3_bind_text64(
        prepared, ++place, value.data(), value.size(), nullptr, SQLITE_UTF8)));
  }
  int result = SQLITE_OK;
  while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
    Row row;
    for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
      const auto* text =
          reinterpret_cast<const char*>(sqlite3_column_text(prepared, column));
      row.emplace_back(
          sqlite3_column_name(prepared, column),
          text == nullptr
              ? ""
              : std::string(text, sqlite3_column_bytes(prepared, column)));
    }
    RETURN_IF_ERROR(visit(row));
  }
  return Check(result);
}

std::string Database::Save() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(
      sqlite3_serialize(handle_.get(), "main", &size, 0), sqlite3_free);
  return {reinterpret_cast<const char*>(bytes.get()),
          static_cast<size_t>(size)};
}

absl::Status Database::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return absl::OkStatus();
  return BadInput("SQLite: ", Printable(sqlite3_errmsg(handle_.get())));
}

}  // namespace tunebank
