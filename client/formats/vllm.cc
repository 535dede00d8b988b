// vLLM's and SGLang's JSON files: {"M": {config}, ...}. The two share a layout,
// but never results.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_text.h"
#include "client/formats/vllm_name.h"
#include "proto/device.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// Gives the line of each place in a text, for places in rising order.
class LineCounter {
 public:
  explicit LineCounter(absl::string_view text) : text_(text) {}

  size_t LineAt(size_t offset) {
    offset = std::min(offset, text_.size());
    if (offset > offset_) {
      line_ +=
          std::count(text_.begin() + offset_, text_.begin() + offset, '\n');
      offset_ = offset;
    }
    return line_;
  }

  size_t LineOfNext(const std::string& key) {
    const size_t quote = text_.find(absl::StrCat("\"", key, "\""), offset_);
    return LineAt(quote == absl::string_view::npos ? offset_ : quote + 1);
  }

 private:
  absl::string_view text_;
  size_t offset_ = 0;
  size_t line_ = 1;
};

struct ConfigTable {
  nlohmann::json configs;
  std::vector<std::pair<std::string, size_t>> keys;  // As written, with lines.
};

absl::StatusOr<ConfigTable> ParseConfigTable(const InputFile& file) {
  ConfigTable table;
  try {
    table.configs = nlohmann::json::parse(file.text);
  } catch (const nlohmann::json::parse_error& error) {
    const absl::string_view what = error.what();
    return file.AtLine(
        LineCounter(file.text).LineAt(error.byte - 1),
        error.byte > file.text.size()
            ? BadInput("the file is truncated: its JSON is not closed")
            : BadInput("bad JSON",
                       Abbreviated(what.substr(what.find(": ")), 200)));
  } catch (const nlohmann::json::out_of_range&) {
    return file.Refuse("a number is too large");
  }
  const absl::StatusOr<std::vector<std::string>> keys =
      KeysOfJsonObject(file.text);
  RETURN_IF_ERROR(file.AtLine(1, keys.status()));
  LineCounter lines(file.text);
  for (const std::string& key : *keys)
    table.keys.emplace_back(key, lines.LineOfNext(key));
  return table;
}

absl::Status StartConfigGroup(const Format& format, const InputFile& file,
                              const ConfigFileName& name, RowWriter& rows) {
  const std::optional<DeviceInfo> device = FindDevice(name.device);
  if (!device.has_value() && file.default_arch.empty()) {
    return BadInput("no arch: the device name ", Quoted(name.device),
                    " does not tell it; pass --arch");
  }
  v1::Environment environment;
  environment.set_device(name.device);
  const std::string triton = TritonVersionOfFolder(file.path);
  if (&format == &kSglangFormat && name.kernel == kFusedMoeKernel &&
      !triton.empty()) {
    AddFact("triton", triton, /*required=*/false, environment);
  }
  return rows.StartGroup(format.name, name.kernel,
                         device.has_value() ? device->arch : file.default_arch,
                         environment);
}

template <const Format& kFormat>
absl::Status ReadConfigFile(const InputFile& file, RowWriter& rows) {
  const absl::StatusOr<ConfigFileName> name =
      ConfigFileName::Parse(file.path.filename().string());
  RETURN_IF_ERROR(At(file.label, name.status()));
  RETURN_IF_ERROR(At(file.label, StartConfigGroup(kFormat, file, *name, rows)));
  ASSIGN_OR_RETURN(const ConfigTable table, ParseConfigTable(file));

  std::string shared_fields;
  for (const auto& [field, value] : name->fields)
    AppendField(field, value, shared_fields);
  absl::flat_hash_set<absl::string_view> seen;
  const auto read_row = [&](const std::string& key, size_t line) {
    const nlohmann::json& config = table.configs.at(key);
    if (!IsDigits(key) || !config.is_object()) {
      return BadInput("no shape: ", Quoted(key),
                      " is not an M with its config");
    }
    if (!seen.insert(key).second)
      return BadInput("M=", key, " is in the file twice");
    v1::Measurement measurement;
    measurement.set_config(config.dump());
    measurement.set_line(line);
    // vLLM's loader discards this key, so it is not a fact.
    if (table.configs.contains("triton_version")) {
      measurement.set_notes("triton_version=" +
                            table.configs["triton_version"].dump());
    }
    return rows.Add(absl::StrCat(shared_fields, ",M=", key), measurement);
  };
  for (const auto& [key, line] : table.keys) {
    if (key != "triton_version")
      RETURN_IF_ERROR(file.AtLine(line, read_row(key, line)));
  }
  return absl::OkStatus();
}

template <const Format& kFormat>
bool RecognizesConfigFile(const InputFile& file) {
  return ProducerOfConfigFile(file.path) == kFormat.name;
}

// Where the loader looks for a row.
struct ConfigPlace {
  std::string path;
  std::string m;
};

absl::StatusOr<ConfigPlace> PlaceOf(const Format& format, const ResultRow& row,
                                    bool native) {
  RETURN_IF_ERROR(CheckNothingRequired(row));
  const KeyParts key = KeyParts::Decode(row.key);
  const v1::Environment& environment = row.environment->proto();
  ConfigFileName name{.device = environment.device()};
  ConfigPlace place;
  ASSIGN_OR_RETURN(Fields fields, ParseFields(key.signature));
  for (auto& field : fields) {
    if (field.first == "M") {
      place.m = field.second;
    } else {
      name.fields.push_back(std::move(field));
    }
  }
  const bool sglang = &format == &kSglangFormat;
  place.path = native ? std::filesystem::path(*row.file).filename().string()
                      : name.Format(/*spaced=*/sglang);
  const absl::StatusOr<ConfigFileName> read_back =
      ConfigFileName::Parse(place.path);
  if (!IsDigits(place.m) || absl::StrContains(place.path, '/') ||
      !read_back.ok() || read_back->kernel != key.kernel ||
      (!native && name.device.empty())) {
    return BadInput("a ", format.name,
                    " file needs a device, M, and its kernel's fields");
  }
  if (sglang && key.kernel == kFusedMoeKernel) {
    const std::string triton =
        absl::StrReplaceAll(FactValue(environment, "triton"), {{".", "_"}});
    place.path = absl::StrCat(
        "configs/", triton.empty() ? "" : "triton_" + triton + "/", place.path);
  }
  return place;
}

template <const Format& kFormat>
absl::StatusOr<std::vector<BundleFile>> WriteConfigFiles(
    const BundleContent& bundle) {
  absl::flat_hash_map<const ResultRow*, absl::StatusOr<ConfigPlace>> places;
  const auto slot_of = [&](const ResultRow& row, bool native) {
    const auto& place = places[&row] = PlaceOf(kFormat, row, native);
    return place.ok() ? absl::StrCat(place->path, "\n", place->m) : "";
  };
  // The order matters: of two Ms that are equally near, the loader takes the
  // first.
  std::map<std::string, std::vector<std::string>> tables;
  for (const ResultRow* row :
       WinnersBySlot(bundle, kFormat, Slots::kAll, slot_of)) {
    const absl::StatusOr<ConfigPlace>& place = places[row];
    RETURN_IF_ERROR(AtRow(*row, place.status()));
    const auto config = ParseJsonObject(row->measurement->config());
    RETURN_IF_ERROR(AtRow(*row, config.status()));
    tables[place->path].push_back(
        absl::StrCat("    \"", place->m, "\": ", config->dump()));
  }
  std::vector<BundleFile> files;
  files.reserve(tables.size());
  for (const auto& [path, lines] : tables) {
    files.push_back(
        {.path = path,
         .content = absl::StrCat("{\n", absl::StrJoin(lines, ",\n"), "\n}\n")});
  }
  return files;
}

}  // namespace

const Format kVllmFormat = {"vllm", ".json", RecognizesConfigFile<kVllmFormat>,
                            ReadConfigFile<kVllmFormat>,
                            WriteConfigFiles<kVllmFormat>};

const Format kSglangFormat = {
    "sglang", ".json", RecognizesConfigFile<kSglangFormat>,
    ReadConfigFile<kSglangFormat>, WriteConfigFiles<kSglangFormat>};

}  // namespace tunebank
