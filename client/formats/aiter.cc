// AITER's tuned CSV files: a header, then one row for each shape.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/formats/aiter_schema.h"
#include "client/formats/csv_table.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_text.h"
#include "proto/arch.h"
#include "proto/device.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Spreadsheets save Python's True and False in capitals, and pandas saves 2 as
// 2.0 in a column that has blanks.
absl::string_view AsPythonWroteIt(absl::string_view cell) {
  if (absl::EqualsIgnoreCase(cell, "True")) return "True";
  if (absl::EqualsIgnoreCase(cell, "False")) return "False";
  const absl::string_view whole = absl::StripSuffix(cell, ".0");
  return IsDigits(absl::StripPrefix(whole, "-")) ? whole : cell;
}

class AiterReader {
 public:
  AiterReader(const InputFile& file, AiterFamily family, RowWriter& rows)
      : file_(file), family_(std::move(family)), rows_(rows) {}

  absl::Status ReadHeader(const CsvRow& row) {
    header_ = std::vector<std::string>(row.cells.begin(), row.cells.end());
    if (!family_.is_listed()) {
      family_ = AiterFamily::Unlisted(family_.name, header_);
      if (family_.traits.empty())
        return BadInput(
            "no shape: the key's columns must come before the config's");
    }
    for (size_t place = 0; place < header_.size(); ++place) {
      if (header_[place].empty()) continue;
      const AiterColumn column = family_.Classify(header_[place]);
      if (!columns_.emplace(column.name, Column{column.role, place}).second) {
        return BadInput("the header has the column ", Quoted(column.name),
                        " twice");
      }
    }
    ordered_.assign(columns_.begin(), columns_.end());
    return absl::OkStatus();
  }

  absl::Status ReadRow(const CsvRow& row) {
    if (!row.ends_with_newline && row.width < header_.size())
      return TruncatedRow();
    if (row.cells.size() > header_.size()) {
      return BadInput("the row has ", row.cells.size(),
                      " cells, and the header ", header_.size());
    }
    // Joined files repeat their header.
    if (std::equal(header_.begin(), header_.end(), row.cells.begin(),
                   row.cells.end())) {
      return absl::OkStatus();
    }
    cells_ = {};
    signature_.clear();
    config_.clear();
    notes_.clear();
    for (const auto& [name, column] : ordered_) {
      RETURN_IF_ERROR(ReadCell(name, column.role, row.Cell(column.place)));
    }
    if (config_.empty() && !rows_.shapes_only())
      return BadInput("the row has no config");
    config_ += '}';
    RETURN_IF_ERROR(StartGroupIfNew());

    ASSIGN_OR_RETURN(const double time_us, ParseTimeCell(cells_.time));
    v1::Measurement measurement;
    measurement.set_config(config_);
    measurement.set_time_us(time_us);
    measurement.set_notes(notes_);
    measurement.set_line(row.line);
    measurement.set_unstated_build(cells_.is_library_index &&
                                   file_.toolchain.empty());
    if (measurement.unstated_build())
      rows_.Note(
          "has hipBLASLt or rocBLAS indexes, which hold for one build only; "
          "state it, like --toolchain HIPBLASLT_VERSION=100100");
    return rows_.Add(signature_, measurement);
  }

 private:
  struct Column {
    AiterRole role;
    size_t place;
  };

  absl::Status ReadCell(const std::string& name, AiterRole role,
                        absl::string_view cell) {
    if (role == AiterRole::kDimension || role == AiterRole::kUnits) {
      absl::ConsumeSuffix(&cell, ".0");  // As pandas may save a whole number.
    }
    // Real tables have -1 for "any".
    if (role == AiterRole::kDimension &&
        !IsDigits(absl::StripPrefix(cell, "-"))) {
      return cell.empty()
                 ? BadInput("the row has no shape: ", name, " is empty")
                 : BadInput(name, " is ", Quoted(cell), ", not a whole number");
    }
    if (cell.empty()) return absl::OkStatus();
    switch (role) {
      case AiterRole::kArch:
        cells_.arch = cell;
        break;
      case AiterRole::kUnits:
        cells_.units = cell;
        break;
      case AiterRole::kTime:
        cells_.time = cell;
        break;
      case AiterRole::kDimension:
      case AiterRole::kTrait:
        AppendField(name, AsPythonWroteIt(cell), signature_);
        break;
      case AiterRole::kTag:
        AppendField(name, cell,
                    cell == kAiterFallbackTag ? signature_ : notes_);
        break;
      case AiterRole::kNote:
        AppendField(name, cell, notes_);
        break;
      case AiterRole::kConfig:
        cells_.is_library_index |=
            name == "libtype" && (cell == "hipblaslt" || cell == "rocblas");
        config_ += config_.empty() ? '{' : ',';
        AppendJsonString(name, config_);
        config_ += ':';
        AppendJsonString(AsPythonWroteIt(cell), config_);
        break;
    }
    return absl::OkStatus();
  }

  absl::Status StartGroupIfNew() {
    const bool requires_build =
        cells_.is_library_index && !file_.toolchain.empty();
    if (group_ == std::tie(cells_.arch, cells_.units, requires_build))
      return absl::OkStatus();
    uint32_t units = 0;
    if (!cells_.units.empty() && !absl::SimpleAtoi(cells_.units, &units)) {
      return BadInput("cu_num is ", Quoted(cells_.units),
                      ", not a whole number");
    }
    v1::Environment environment;
    environment.set_compute_units(units);
    if (requires_build) {
      for (const auto& [name, value] : file_.toolchain)
        AddFact(name, value, /*required=*/true, environment);
    }
    group_.emplace(cells_.arch, cells_.units, requires_build);
    ASSIGN_OR_RETURN(const std::string arch, cells_.arch.empty()
                                                 ? MissingArch(units)
                                                 : std::string(cells_.arch));
    return rows_.StartGroup(kAiterFormat.name, family_.name, arch, environment);
  }

  // AITER guesses the arch from the units, though gfx950 and gfx1250 both have
  // 256.
  absl::StatusOr<std::string> MissingArch(uint32_t units) {
    const std::string guess = units == 80 || units == 304 ? "gfx942"
                              : units == 256              ? "gfx950"
                                                          : "";
    const absl::StatusOr<Target> given = ParseTarget(file_.default_arch);
    if (given.ok() && guess.empty()) return file_.default_arch;
    if (given.ok() && given->arch != guess &&
        HasDeviceWithUnits(given->arch, units)) {
      return BadInput("ambiguous arch: AITER takes cu_num ", units, " for ",
                      guess, ", and --arch says ", given->arch,
                      "; add a gfx column, or push this file without --arch");
    }
    if (guess.empty()) {
      return BadInput(
          "no arch: the row has no gfx, and no cu_num that tells it; pass "
          "--arch");
    }
    rows_.Note(absl::StrCat("has no gfx column; ", guess,
                            " is inferred from cu_num ", units));
    return guess;
  }

  const InputFile& file_;
  AiterFamily family_;
  RowWriter& rows_;
  std::vector<std::string> header_;
  std::map<std::string, Column> columns_;
  // By name, so that a config does not depend on the order of the columns.
  std::vector<std::pair<std::string, Column>> ordered_;
  // The arch, the units, and whether the build is required.
  std::optional<std::tuple<std::string, std::string, bool>> group_;

  // The row being read.
  struct {
    absl::string_view arch, units, time;
    bool is_library_index = false;
  } cells_;
  std::string signature_;
  std::string config_;
  std::string notes_;
};

bool HasCell(const CsvRow& row, absl::string_view text) {
  return std::any_of(
      row.cells.begin(), row.cells.end(),
      [text](absl::string_view cell) { return SameHeading(cell, text); });
}

bool RecognizesAiter(const InputFile& file) {
  const std::string name = file.LowerCaseName();
  if (absl::StrContains(name, "tunableop")) return false;
  return AiterFamily::InFileName(name) != nullptr || file.IsUntunedList() ||
         FindCsvStart(file.text, [](const CsvRow& row) {
           return HasCell(row, "cu_num") || HasCell(row, "gfx");
         }).has_value();
}

// The listed family that a name contains, or else one of just that name.
absl::StatusOr<AiterFamily> FamilyNamed(absl::string_view name) {
  if (const AiterFamily* listed = AiterFamily::InFileName(name)) return *listed;
  if (absl::StrContains(name, "_tuned") || absl::StrContains(name, "tuned_"))
    return AiterFamily{.name = name};
  return BadInput(
      "only its name can tell an AITER table's op family; name it as AITER "
      "does, like a8w8_tuned_gemm.csv");
}

absl::Status ReadAiter(const InputFile& file, RowWriter& rows) {
  const std::string name = absl::StrReplaceAll(
      std::filesystem::path(file.LowerCaseName()).stem().string(),
      {{"untuned", "tuned"}});
  const absl::StatusOr<AiterFamily> family = FamilyNamed(name);
  if (!family.ok()) return file.Refuse(family.status().message());
  if (!family->is_listed() && rows.shapes_only())
    return file.Refuse("its op family is not one whose shapes can be wanted");
  const auto is_header = [&family](const CsvRow& row) {
    if (!family->is_listed())
      return HasCell(row, "cu_num") || HasCell(row, "gfx");
    return std::all_of(
        family->dimensions.begin(), family->dimensions.end(),
        [&](absl::string_view name) { return HasCell(row, name); });
  };
  const std::optional<CsvStart> start = FindCsvStart(file.text, is_header);
  if (!start.has_value()) {
    return file.AtLine(
        1,
        BadInput("no shape: expected a header with the columns ",
                 family->is_listed() ? absl::StrJoin(family->dimensions, ", ")
                                     : "gfx or cu_num"));
  }
  AiterReader reader(file, *family, rows);
  return ReadCsv(file, start->separator, [&](const CsvRow& row) {
    if (row.line > start->line) return reader.ReadRow(row);
    if (row.line == start->line) return reader.ReadHeader(row);
    // A title has no numbers in cells of their own; a row has its dimensions.
    return std::count_if(row.cells.begin(), row.cells.end(), IsDigits) <
                   std::max<ptrdiff_t>(std::ssize(family->dimensions), 2)
               ? absl::OkStatus()
               : BadInput("this row is above the header");
  });
}

// The rows of one family, with the columns that any of them needs.
class AiterTable {
 public:
  explicit AiterTable(const AiterFamily& family) : family_(family) {
    columns_ = {"gfx", "cu_num"};
    for (const absl::string_view name : family.dimensions)
      columns_.emplace_back(name);
    for (const absl::string_view name : family.traits)
      columns_.emplace_back(name);
    if (!family.is_listed()) columns_.emplace_back("us");  // It ends the key.
  }

  absl::Status Add(const ResultRow& row) {
    RETURN_IF_ERROR(CheckNothingRequired(row));
    const KeyParts key = KeyParts::Decode(row.key);
    rows_.emplace_back();
    Set("gfx", std::string(key.arch));
    if (const uint32_t units = row.environment->effective_units(); units != 0) {
      Set("cu_num", absl::StrCat(units));
    } else if (!row.environment->proto().device().empty()) {
      return BadInput(
          "AITER knows a device only by its units, and the row states none");
    }
    ASSIGN_OR_RETURN(const Fields signature, ParseFields(key.signature));
    for (const auto& [name, value] : signature) {
      RETURN_IF_ERROR(
          SetAs({AiterRole::kDimension, AiterRole::kTrait, AiterRole::kTag},
                name, value));
    }
    for (const absl::string_view dimension : family_.dimensions) {
      if (std::none_of(
              signature.begin(), signature.end(),
              [&](const auto& field) { return field.first == dimension; })) {
        return BadInput("the row has no ", dimension);
      }
    }
    ASSIGN_OR_RETURN(const nlohmann::json config,
                     ParseJsonObject(row.measurement->config()));
    for (const auto& [name, value] : config.items()) {
      RETURN_IF_ERROR(
          SetAs({AiterRole::kConfig}, name,
                value.is_string() ? value.get<std::string>() : value.dump()));
    }
    Set("us", FormatNumber(row.measurement->time_us()));
    // Notes are free text, so those that are not this table's are left out.
    for (const auto& [name, value] :
         ParseFields(row.measurement->notes()).value_or(Fields())) {
      SetAs({AiterRole::kNote, AiterRole::kTag}, name, value).IgnoreError();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Text() {
    std::string text;
    RETURN_IF_ERROR(AppendCsvRow(columns_, text));
    for (std::vector<std::string>& cells : rows_) {
      cells.resize(columns_.size());
      // AITER's loader calls int() on these, and its own merge fills them so.
      for (size_t i = 0; i < cells.size(); ++i) {
        for (const char* name : {"xbf16", "flat", "run_1stage", "ksplit"}) {
          if (cells[i].empty() && columns_[i] == name) cells[i] = "0";
        }
      }
      RETURN_IF_ERROR(AppendCsvRow(cells, text));
    }
    return text;
  }

 private:
  absl::Status SetAs(std::initializer_list<AiterRole> roles,
                     const std::string& name, const std::string& value) {
    const AiterColumn column = family_.Classify(name);
    if (std::find(roles.begin(), roles.end(), column.role) == roles.end()) {
      return BadInput(Quoted(name), " would mean something else in ",
                      family_.name);
    }
    Set(column.name, value);
    return absl::OkStatus();
  }

  void Set(const std::string& column, std::string value) {
    const size_t place =
        std::find(columns_.begin(), columns_.end(), column) - columns_.begin();
    if (place == columns_.size()) columns_.push_back(column);
    rows_.back().resize(columns_.size());
    rows_.back()[place] = std::move(value);
  }

  const AiterFamily family_;
  std::vector<std::string> columns_;
  std::vector<std::vector<std::string>> rows_;
};

absl::StatusOr<std::vector<BundleFile>> WriteAiter(
    const BundleContent& bundle) {
  // AITER merges a family's files, and stops if two of their rows share a key.
  std::map<absl::string_view, AiterTable> tables;
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kAiterFormat, Slots::kAddedOnly,
                                 [](const ResultRow& each) {
                                   return absl::StrCat(
                                       each.key, "\n",
                                       each.environment->effective_units());
                                 }));
  // Of the families that are not listed.
  std::map<absl::string_view, std::set<std::string>> key_columns;
  for (const ResultRow* row : winners) {
    const KeyParts key = KeyParts::Decode(row->key);
    if (AiterFamily::InFileName(key.kernel) != nullptr) continue;
    for (const auto& field : ParseFields(key.signature).value_or(Fields()))
      key_columns[key.kernel].insert(field.first);
  }
  for (const ResultRow* row : winners) {
    const absl::string_view kernel = KeyParts::Decode(row->key).kernel;
    if (!tables.contains(kernel)) {
      absl::StatusOr<AiterFamily> family = FamilyNamed(kernel);
      if (!family.ok() || family->name != kernel ||
          absl::StrContains(kernel, '/'))
        return AtRow(*row,
                     BadInput(Quoted(kernel), " is not an AITER op family"));
      for (const std::string& column : key_columns[kernel])
        family->traits.emplace_back(column);
      tables.emplace(kernel, *family);
    }
    AiterTable& table = tables.at(kernel);
    RETURN_IF_ERROR(AtRow(*row, table.Add(*row)));
  }
  std::vector<BundleFile> files = NativeFiles(bundle, kAiterFormat);
  const bool stands_alone = files.empty();
  for (auto& [kernel, table] : tables) {
    ASSIGN_OR_RETURN(std::string text, table.Text());
    files.push_back(
        {.path =
             stands_alone
                 ? absl::StrCat(kernel, ".csv")
                 : UnusedPath(files, absl::StrCat(kernel, "_tunebank"), ".csv"),
         .content = std::move(text)});
  }
  return files;
}

}  // namespace

const Format kAiterFormat = {"aiter", ".csv", RecognizesAiter, ReadAiter,
                             WriteAiter};

}  // namespace tunebank
