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
#include "client/formats/json_file.h"
#include "client/formats/json_text.h"
#include "client/formats/vllm_name.h"
#include "proto/device.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

struct ConfigTable {
  nlohmann::json configs;
  std::vector<std::pair<std::string, size_t>> keys;  // As written, with lines.
};

absl::StatusOr<ConfigTable> ParseConfigTable(const InputFile& file) {
  ConfigTable table;
  ASSIGN_OR_RETURN(table.configs, ParseJsonFile(file));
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
  std::string triton = TritonVersionOfFolder(file.path);
  if (triton.empty() && file.toolchain.contains("triton"))
    triton = file.toolchain.at("triton");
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
    for (const auto& [field, value] : config.items()) {
      if ((absl::StrContains(field, "_SIZE_") || field == "num_warps" ||
           field == "num_stages") &&
          !value.is_number())
        return BadInput("M=", key, ": ", Quoted(field), " is ",
                        Quoted(value.dump()), ", not a number");
    }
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
  bool lacks_triton = false;
};

absl::StatusOr<ConfigPlace> PlaceOf(const Format& format,
                                    const ResultRow& row) {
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
  // The name that it was pushed under keeps a spelling that the key does not.
  place.path = std::filesystem::path(*row.file).filename();
  const bool native = ConfigFileName::Parse(place.path).ok();
  if (!native)
    place.path =
        name.Format(/*spaced=*/sglang ||
                    (key.kernel == "block_quant" &&
                     absl::StrContains(key.signature, "dtype=int8_w8a8")));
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
    place.lacks_triton = std::count(triton.begin(), triton.end(), '_') < 2;
    place.path = absl::StrCat("configs/triton_", triton, "/", place.path);
  }
  return place;
}

template <const Format& kFormat>
absl::StatusOr<std::vector<BundleFile>> WriteConfigFiles(
    const BundleContent& bundle) {
  absl::flat_hash_map<const ResultRow*, absl::StatusOr<ConfigPlace>> places;
  const auto slot_of = [&](const ResultRow& row) {
    const auto& place = places[&row] = PlaceOf(kFormat, row);
    return place.ok() ? absl::StrCat(place->path, "\n", place->m) : "";
  };
  std::map<std::string, std::vector<const ResultRow*>> tables;
  ASSIGN_OR_RETURN(const auto winners,
                   WinnersBySlot(bundle, kFormat, Slots::kAll, slot_of));
  for (const ResultRow* row : winners) {
    RETURN_IF_ERROR(AtRow(*row, places[row].status()));
    if (places[row]->lacks_triton) {
      return AtRow(
          *row,
          BadInput(
              "SGLang looks for a MoE file by Triton's whole version, which "
              "this row lacks; push it with --toolchain triton=X.Y.Z"));
    }
    tables[places[row]->path].push_back(row);
  }
  std::vector<BundleFile> files;
  for (auto& [path, rows] : tables) {
    // Of two Ms that are equally near, the loader takes the first. So one
    // file's order is kept, and any other rows go by M.
    if (rows.front()->file->empty() ||
        *rows.front()->file != *rows.back()->file) {
      std::sort(rows.begin(), rows.end(),
                [&](const ResultRow* a, const ResultRow* b) {
                  return std::pair(places[a]->m.size(), places[a]->m) <
                         std::pair(places[b]->m.size(), places[b]->m);
                });
    }
    std::vector<std::string> lines;
    for (const ResultRow* row : rows) {
      const auto config = ParseJsonObject(row->measurement->config());
      RETURN_IF_ERROR(AtRow(*row, config.status()));
      lines.push_back(
          absl::StrCat("    \"", places[row]->m, "\": ", config->dump()));
    }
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
