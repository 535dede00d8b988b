// PyTorch TunableOp's CSV: "Validator,NAME,VALUE" lines, then
// "OP,PARAMS,SOLUTION[,MILLISECONDS]" lines.

#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "client/formats/csv_table.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "proto/arch.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr char kArchValidator[] = "GCN_ARCH_NAME";
constexpr char kCudaValidator[] = "CUDA_DEVICE";  // "9.0:NVIDIA H200".
constexpr char kTorchValidator[] = "PT_VERSION";

bool IsValidator(const CsvRow& row) {
  return absl::EqualsIgnoreCase(row.Cell(0), "Validator");
}

bool IsTunableOpRow(const CsvRow& row) {
  return row.cells.size() > 1 &&
         (IsValidator(row) || absl::StrContains(row.Cell(0), "TunableOp_"));
}

bool RecognizesTunableOp(const InputFile& file) {
  return absl::StrContains(file.LowerCaseName(), "tunableop") ||
         FindCsvStart(file.text, IsTunableOpRow).has_value();
}

class TunableOpReader {
 public:
  TunableOpReader(const InputFile& file, RowWriter& rows)
      : file_(file), rows_(rows) {}

  absl::Status Read(const CsvRow& row) {
    if (!row.ends_with_newline && row.cells.size() < usual_cells_)
      return TruncatedRow();
    return IsValidator(row) ? ReadValidator(row) : ReadResult(row);
  }

 private:
  absl::Status ReadValidator(const CsvRow& row) {
    if (row.cells.size() != 3) return BadInput("expected Validator,NAME,VALUE");
    const auto [validator, is_new] =
        validators_.emplace(absl::AsciiStrToUpper(row.Cell(1)), row.Cell(2));
    // Files of one build may be joined, and then their validators repeat.
    if (validator->second != row.Cell(2) || (is_new && !op_.empty())) {
      return BadInput(
          Quoted(row.Cell(1)),
          " starts a second set of validators; keep each set in its own file");
    }
    if (validator->first == kArchValidator)
      return ParseTarget(row.Cell(2)).status();
    return absl::OkStatus();
  }

  absl::Status ReadResult(const CsvRow& row) {
    if (row.Cell(1).empty())
      return BadInput("the row has no shape in its second field");
    // PYTORCH_TUNABLEOP_BLAS_LOG adds a tail, with commas of its own.
    const size_t cells =
        absl::StartsWith(row.Cell(4), "BLAS_PARAMS") ? 4 : row.cells.size();
    if ((row.Cell(2).empty() && !rows_.shapes_only()) || cells > 4) {
      return BadInput("expected OP,PARAMS,SOLUTION,TIME");
    }
    if (row.Cell(0) != op_ || op_.empty())
      RETURN_IF_ERROR(StartOp(row.Cell(0)));
    usual_cells_ = cells;

    ASSIGN_OR_RETURN(const double milliseconds, ParseTimeCell(row.Cell(3)));
    v1::Measurement measurement;
    measurement.set_config(std::string(row.Cell(2)));
    measurement.set_time_us(milliseconds * 1000);
    measurement.set_line(row.line);
    std::string signature;
    AppendField("params", row.Cell(1), signature);
    return rows_.Add(signature, measurement);
  }

  absl::Status StartOp(absl::string_view op) {
    // A solution is an index that means something else in another build.
    if (!validators_.contains(kTorchValidator) && !rows_.shapes_only()) {
      return BadInput(
          "there is no Validator,PT_VERSION line above this row, so "
          "nothing says which build its solution is for");
    }
    std::string arch = file_.default_arch;
    v1::Environment environment;
    for (const auto& [name, value] : validators_) {
      if (name == kArchValidator) {
        arch = value;
      } else {
        AddFact(name, value, /*required=*/true, environment);
      }
      if (const size_t colon = value.find(':');
          name == kCudaValidator && colon != std::string::npos) {
        arch = "cuda:" + value.substr(0, colon);
        environment.set_device(value.substr(colon + 1));
      }
    }
    if (arch.empty()) {
      return BadInput(
          "no arch: there is no GCN_ARCH_NAME or CUDA_DEVICE validator; pass "
          "--arch");
    }
    op_ = std::string(op);
    return rows_.StartGroup(kTunableOpFormat.name, op, arch, environment);
  }

  const InputFile& file_;
  RowWriter& rows_;
  std::map<std::string, std::string> validators_;
  std::string op_;
  size_t usual_cells_ =
      rows_.shapes_only() ? 2
                          : 4;  // As the last result had. The time is optional.
};

absl::Status ReadTunableOp(const InputFile& file, RowWriter& rows) {
  const std::optional<CsvStart> start = FindCsvStart(file.text, IsTunableOpRow);
  if (!start.has_value()) {
    return file.AtLine(
        1, BadInput("expected a line like Validator,PT_VERSION,2.9.1"));
  }
  TunableOpReader reader(file, rows);
  return ReadCsv(file, start->separator, [&](const CsvRow& row) {
    return row.line < start->line ? absl::OkStatus() : reader.Read(row);
  });
}

// The validators that a row's file must have. On ROCm one of them is the arch.
std::map<std::string, std::string> ValidatorsOf(const ResultRow& row) {
  const v1::Environment& environment = row.environment->proto();
  std::map<std::string, std::string> validators;
  for (const v1::Fact& fact : environment.facts()) {
    if (fact.required())
      validators[absl::AsciiStrToUpper(fact.name())] = fact.value();
  }
  std::string target(KeyParts::Decode(row.key).arch);
  if (!absl::StartsWith(target, "gfx")) return validators;
  for (const absl::string_view feature : {"sramecc", "xnack"}) {
    const absl::string_view state = FactValue(environment, feature);
    if (!state.empty())
      absl::StrAppend(&target, ":", feature, state == "on" ? "+" : "-");
  }
  validators[kArchValidator] = target;
  return validators;
}

// Equal for the rows that can share a file.
std::string FileIdentity(const ResultRow& row) {
  return absl::StrCat(KeyParts::Decode(row.key).arch, "\n",
                      row.environment->id());
}

absl::Status AppendTunableOpRow(const ResultRow& row, std::string& out) {
  if (out.empty()) {
    const std::map<std::string, std::string> validators = ValidatorsOf(row);
    if (!validators.contains(kTorchValidator)) {
      return BadInput("TunableOp needs the required fact PT_VERSION");
    }
    for (const auto& [name, value] : validators) {
      RETURN_IF_ERROR(AppendUnquotedCsvRow({"Validator", name, value}, out));
    }
  }
  const KeyParts key = KeyParts::Decode(row.key);
  ASSIGN_OR_RETURN(const Fields fields, ParseFields(key.signature));
  if (fields.size() != 1 || fields[0].first != "params") {
    return BadInput("a TunableOp signature is the one field 'params'");
  }
  const double time_us = row.measurement->time_us();
  return AppendUnquotedCsvRow(
      {std::string(key.kernel), fields[0].second, row.measurement->config(),
       time_us > 0 ? absl::StrFormat("%.12g", time_us / 1000) : "inf"},
      out);
}

absl::StatusOr<std::vector<BundleFile>> WriteTunableOp(
    const BundleContent& bundle) {
  std::map<std::string, std::string> texts;  // By FileIdentity.
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kTunableOpFormat, Slots::kAddedOnly,
                                 [](const ResultRow& each) {
                                   return absl::StrCat(each.key, "\n",
                                                       each.environment->id());
                                 }));
  for (const ResultRow* row : winners) {
    RETURN_IF_ERROR(
        AtRow(*row, AppendTunableOpRow(*row, texts[FileIdentity(*row)])));
  }
  std::vector<BundleFile> files = NativeFiles(bundle, kTunableOpFormat);
  for (auto& [identity, text] : texts) {
    files.push_back({.path = UnusedPath(files, "tunableop_results", ".csv"),
                     .content = std::move(text)});
  }
  return files;
}

}  // namespace

const Format kTunableOpFormat = {"tunableop", ".csv", RecognizesTunableOp,
                                 ReadTunableOp, WriteTunableOp};

}  // namespace tunebank
