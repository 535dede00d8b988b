// AITemplate's profile cache: an SQLite file with a table for each kind of op.

#include <openssl/sha.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_text.h"
#include "client/formats/sqlite.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

bool IsProfileTable(const std::string& name) {
  static const LazyRE2 kName = {
      R"((?:cuda|rocm)_(?:gemm|conv|conv3d|normalization)(?:_\d+)?)"};
  return RE2::FullMatch(name, *kName);
}

bool RecognizesAitemplate(const InputFile& file) {
  return absl::StartsWith(file.text, "SQLite format 3");
}

absl::Status ReadProfile(const std::string& table, const Database::Row& columns,
                         RowWriter& rows) {
  std::map<std::string, std::string> cells(columns.begin(), columns.end());
  const auto take = [&cells](const char* name) {
    auto cell = cells.extract(name);
    return cell.empty() ? "" : std::move(cell.mapped());
  };
  nlohmann::json config = {{"algo", take("algo")}};
  if (config["algo"].get<std::string>().empty() ||
      !IsUtf8(config["algo"].get<std::string>()))
    return BadInput("the row has no algo");
  for (const char* name : {"workspace", "split_k"}) {
    int64_t number = 0;
    const std::string cell = take(name);
    if (!cell.empty() && !absl::SimpleAtoi(cell, &number))
      return BadInput(name, " is ", Quoted(cell), ", not a whole number");
    if (!cell.empty()) config[name] = number;
  }
  v1::Measurement measurement;
  measurement.set_config(config.dump());
  if (double milliseconds = 0;
      absl::SimpleAtod(take("duration"), &milliseconds))
    measurement.set_time_us(milliseconds * 1000);
  if (uint32_t id = 0; absl::SimpleAtoi(take("id"), &id))
    measurement.set_line(id);
  for (const char* derived : {"exec_entry_sha1", "template_ver", "created_at"})
    take(derived);
  RETURN_IF_ERROR(rows.StartGroup(kAitemplateFormat.name, take("op_type"),
                                  take("device"), {}));

  std::string signature;
  AppendField("table", table, signature);
  for (const auto& [name, value] : cells) {
    if (!value.empty()) AppendField(name, value, signature);
  }
  return rows.Add(signature, measurement);
}

absl::Status ReadProfiles(absl::string_view bytes, RowWriter& rows) {
  ASSIGN_OR_RETURN(Database database, Database::Load(bytes));
  RETURN_IF_ERROR(
      database.Run("PRAGMA quick_check(1)", {}, [](const Database::Row& row) {
        return row[0].second == "ok" ? absl::OkStatus()
                                     : BadInput("the database is damaged: ",
                                                Printable(row[0].second));
      }));
  std::vector<std::string> tables;
  RETURN_IF_ERROR(database.Run(
      "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE "
      "'sqlite%' ORDER BY name",
      {}, [&](const Database::Row& row) {
        tables.push_back(row[0].second);
        return IsProfileTable(tables.back())
                   ? absl::OkStatus()
                   : BadInput(Quoted(tables.back()),
                              " is not one of AITemplate's tables");
      }));
  for (const std::string& table : tables) {
    size_t number = 0;
    RETURN_IF_ERROR(database.Run(
        "SELECT * FROM " + table, {}, [&](const Database::Row& row) {
          return At(absl::StrCat(table, ", row ", ++number),
                    ReadProfile(table, row, rows));
        }));
  }
  return absl::OkStatus();
}

absl::Status ReadAitemplate(const InputFile& file, RowWriter& rows) {
  return At(file.label, ReadProfiles(file.text, rows));
}

std::string Sha1Hex(const std::string& text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> hash{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       hash.data());
  return absl::BytesToHexString(
      {reinterpret_cast<const char*>(hash.data()), hash.size()});
}

// A row's cells, and its table under "table".
absl::StatusOr<std::map<std::string, std::string>> CellsOf(
    const ResultRow& row) {
  RETURN_IF_ERROR(CheckNothingRequired(row));
  const KeyParts key = KeyParts::Decode(row.key);
  ASSIGN_OR_RETURN(const Fields fields, ParseFields(key.signature));
  std::map<std::string, std::string> cells(fields.begin(), fields.end());
  ASSIGN_OR_RETURN(const nlohmann::json config,
                   ParseJsonObject(row.measurement->config()));
  for (const auto& [name, value] : config.items())
    cells[name] = value.is_string() ? value.get<std::string>() : value.dump();
  if (!IsProfileTable(cells["table"]) || !cells.contains("exec_entry") ||
      !cells.contains("algo")) {
    return BadInput(
        "AITemplate needs the fields 'table' and 'exec_entry', and a config "
        "with 'algo'");
  }
  cells["exec_entry_sha1"] = Sha1Hex(cells["exec_entry"]);
  cells["op_type"] = std::string(key.kernel);
  cells["device"] = std::string(absl::StripPrefix(key.arch, "sm"));
  cells["duration"] = row.measurement->time_us() > 0
                          ? FormatNumber(row.measurement->time_us() / 1000)
                          : "-1";
  if (absl::StrContains(cells["table"], "_gemm")) cells.emplace("pshape", "");
  static const LazyRE2 kColumn = {"[a-z][a-z0-9_]*"};
  for (const auto& cell : cells) {
    if (!RE2::FullMatch(cell.first, *kColumn))
      return BadInput(Quoted(cell.first), " cannot name a column");
  }
  return cells;
}

// AITemplate finds its columns by name, and makes the tables that are missing.
absl::Status InsertProfile(std::map<std::string, std::string> cells,
                           Database& database) {
  static const std::set<std::string> kTextColumns = {
      "algo",    "device", "epilogue", "exec_entry", "exec_entry_sha1",
      "op_type", "pshape"};
  const std::string table = cells.extract("table").mapped();
  std::string declared =
      "id INTEGER PRIMARY KEY AUTOINCREMENT, template_ver INTEGER DEFAULT 290, "
      "created_at DATETIME DEFAULT NULL";
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : cells) {
    names.push_back(absl::StrCat("\"", name, "\""));
    values.push_back(value);
    absl::StrAppend(&declared, ", ", names.back(),
                    kTextColumns.contains(name) ? " TEXT" : " NUMERIC");
  }
  RETURN_IF_ERROR(database.Run(
      absl::StrCat("CREATE TABLE IF NOT EXISTS ", table, " (", declared, ")")));
  return database.Run(
      absl::StrCat(
          "INSERT INTO ", table, " (", absl::StrJoin(names, ", "), ") VALUES (",
          absl::StrJoin(std::vector<std::string>(names.size(), "?"), ", "),
          ")"),
      values);
}

absl::StatusOr<std::vector<BundleFile>> WriteAitemplate(
    const BundleContent& bundle) {
  std::map<std::string, Database> databases;  // "cuda" and "rocm".
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kAitemplateFormat, Slots::kAll,
                                 [](const ResultRow& each) {
                                   return std::string(each.key);
                                 }));
  for (const ResultRow* row : winners) {
    const auto cells = CellsOf(*row);
    RETURN_IF_ERROR(AtRow(*row, cells.status()));
    const std::string backend = cells->at("table").substr(0, 4);
    if (!databases.contains(backend)) {
      ASSIGN_OR_RETURN(Database empty, Database::Load(""));
      databases.emplace(backend, std::move(empty));
    }
    RETURN_IF_ERROR(AtRow(*row, InsertProfile(*cells, databases.at(backend))));
  }
  std::vector<BundleFile> files;
  files.reserve(databases.size());
  for (const auto& [backend, database] : databases)
    files.push_back({.path = backend + ".db", .content = database.Save()});
  return files;
}

}  // namespace

const Format kAitemplateFormat = {.name = "aitemplate",
                                  .extension = ".db",
                                  .recognizes = RecognizesAitemplate,
                                  .read = ReadAitemplate,
                                  .write = WriteAitemplate,
                                  .is_binary = true};

}  // namespace tunebank
