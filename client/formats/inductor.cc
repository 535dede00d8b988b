// Inductor's cache folder: XX/HASH.best_config for each Triton kernel, and
// cache/HASH, which has the time of each choice for each GEMM.

#include <re2/re2.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "client/formats/exporting.h"
#include "client/formats/format.h"
#include "client/formats/json_file.h"
#include "client/formats/json_text.h"
#include "client/formats/triton_cache.h"
#include "proto/arch.h"
#include "proto/device.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr char kBestConfigEnding[] = ".best_config";
// The hash of the device and the toolchain, which names the GEMM file.
constexpr char kSystemFact[] = "inductor_system";

bool IsNamedLikeGemmFile(const std::filesystem::path& path) {
  return (path.parent_path().filename() == "cache" &&
          IsCacheHash(path.filename().string())) ||
         path.extension() == ".json";
}

bool RecognizesInductor(const InputFile& file) {
  const absl::string_view start = file.text.substr(0, 4096);
  return absl::EndsWith(file.LowerCaseName(), kBestConfigEnding) ||
         !file.path.has_extension() ||
         (absl::StrContains(start, "\"system\"") &&
          absl::StrContains(start, "\"cache\""));
}

// Inductor keeps Triton's cache in its own folder, and vLLM keeps it beside.
std::optional<CompiledKernel> CompiledWinner(const InputFile& file,
                                             const nlohmann::json& config) {
  const nlohmann::json hash =
      config.value("triton_cache_hash", nlohmann::json());
  if (!hash.is_string() || !IsCacheHash(hash.get<std::string>()))
    return std::nullopt;
  const std::filesystem::path root = file.path.parent_path().parent_path();
  std::vector<std::filesystem::path> caches = {
      root / "triton", root.parent_path() / "triton",
      root.parent_path() / "triton_cache"};
  for (int device = 0; device < 16; ++device)
    caches.push_back(root / "triton" / std::to_string(device));
  for (const std::filesystem::path& cache : caches) {
    if (auto kernel = ReadCompiledKernel(cache / hash.get<std::string>()))
      return kernel;
  }
  return std::nullopt;
}

absl::Status ReadBestConfig(const InputFile& file, const nlohmann::json& config,
                            RowWriter& rows) {
  config.at("num_warps").get<int>();
  std::optional<CompiledKernel> compiled = CompiledWinner(file, config);
  if (!compiled.has_value() && file.default_arch.empty()) {
    return BadInput(
        "no arch: the file states none, and its compiled kernel is not beside "
        "it; pass --arch");
  }
  CompiledKernel kernel =
      compiled.value_or(CompiledKernel{"best_config", file.default_arch});
  RE2::Replace(&kernel.name, R"(_\d+$)", "");
  RETURN_IF_ERROR(
      rows.StartGroup(kInductorFormat.name, kernel.name, kernel.arch, {}));
  std::string signature;
  AppendField("best_config", file.path.stem().string(), signature);
  const std::string folder = file.path.parent_path().filename();
  if (folder.size() == 2) AppendField("folder", folder, signature);
  v1::Measurement measurement;
  measurement.set_config(config.dump());
  // This is the cost of tuning, and never the kernel's time.
  measurement.set_tuning_seconds(config.value("time_taken_ms", 0.0F) / 1000);
  measurement.set_line(1);
  return rows.Add(signature, measurement);
}

// Returns the arch. ROCm gives that in the place of the device's name.
absl::StatusOr<std::string> ReadSystem(const InputFile& file,
                                       const nlohmann::ordered_json& system,
                                       v1::Environment& environment) {
  AddFact(kSystemFact, system.at("hash").get<std::string>(), /*required=*/true,
          environment);
  const std::string device =
      system.contains("device")
          ? system.at("device").at("name").get<std::string>()
          : "";
  if (absl::StartsWith(device, "gfx")) return device;
  environment.set_device(device);
  if (const std::optional<DeviceInfo> known = FindDevice(device))
    return std::string(known->arch);
  if (file.default_arch.empty())
    return BadInput(
        "no arch: the file names no device that tells it; pass --arch");
  return file.default_arch;
}

// As with the plug-in, the config is every choice's time.
absl::Status ReadChoices(const std::string& inputs,
                         const std::string& precision,
                         const nlohmann::json& times, size_t line,
                         RowWriter& rows) {
  v1::Measurement measurement;
  for (const auto& [choice, time] :
       times.get_ref<const nlohmann::json::object_t&>()) {
    const double time_us = time.is_null() ? 0 : time.get<double>() * 1000;
    if (time_us > 0 &&
        (measurement.time_us() == 0 || time_us < measurement.time_us()))
      measurement.set_time_us(time_us);
  }
  measurement.set_config(times.dump());
  measurement.set_line(line);
  std::string signature;
  AppendField("inputs", inputs, signature);
  AppendField("precision", precision, signature);
  return rows.Add(signature, measurement);
}

absl::Status ReadGemmFile(const InputFile& file,
                          const nlohmann::ordered_json& content,
                          RowWriter& rows) {
  using Object = const nlohmann::ordered_json::object_t&;
  v1::Environment environment;
  ASSIGN_OR_RETURN(const std::string arch,
                   ReadSystem(file, content.at("system"), environment));
  LineCounter lines(file.text);
  for (const auto& [op, by_inputs] : content.at("cache").get_ref<Object>()) {
    RETURN_IF_ERROR(
        rows.StartGroup(kInductorFormat.name, op, arch, environment));
    for (const auto& [inputs, by_precision] : by_inputs.get_ref<Object>()) {
      const size_t line = lines.LineOfNext(inputs);
      for (const auto& [precision, times] : by_precision.get_ref<Object>())
        RETURN_IF_ERROR(ReadChoices(inputs, precision, times, line, rows));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadInductor(const InputFile& file, RowWriter& rows) {
  ASSIGN_OR_RETURN(const nlohmann::ordered_json content, ParseJsonFile(file));
  return file.AtLine(
      1,
      absl::EndsWith(file.LowerCaseName(), kBestConfigEnding)
          ? ExpectingLayout("a config",
                            [&] { return ReadBestConfig(file, content, rows); })
          : ExpectingLayout("a system and its cache",
                            [&] { return ReadGemmFile(file, content, rows); }));
}

// A choice that did not run is null here, and Infinity in the file.
std::string GemmFileText(const std::string& hash, const nlohmann::json& cache) {
  std::string text =
      nlohmann::json{{"system", {{"hash", hash}}}, {"cache", cache}}.dump(4);
  RE2::GlobalReplace(&text, R"re((?m)": null(,?)$)re", R"(": Infinity\1)");
  return text;
}

absl::StatusOr<std::vector<BundleFile>> WriteInductor(
    const BundleContent& bundle) {
  std::vector<BundleFile> files;
  std::map<std::string, nlohmann::json> gemm_files;
  const auto slot_of = [](const ResultRow& row) {
    const std::string hash = SignatureField(row, "best_config");
    const absl::string_view system =
        FactValue(row.environment->proto(), kSystemFact);
    return hash.empty() && !system.empty() ? absl::StrCat(row.key, system)
                                           : hash;
  };
  ASSIGN_OR_RETURN(const auto winners, WinnersBySlot(bundle, kInductorFormat,
                                                     Slots::kAll, slot_of));
  for (const ResultRow* row : winners) {
    const std::string hash = SignatureField(*row, "best_config");
    const std::string system(FactValue(row->environment->proto(), kSystemFact));
    const absl::StatusOr<nlohmann::json> config =
        ParseJsonObject(row->measurement->config());
    RETURN_IF_ERROR(AtRow(*row, config.status()));
    if (hash.empty()) {
      gemm_files[system][std::string(KeyParts::Decode(row->key).kernel)]
                [SignatureField(*row, "inputs")]
                [SignatureField(*row, "precision")] = *config;
    } else {
      files.push_back(
          {.path = std::filesystem::path(SignatureField(*row, "folder")) /
                   (hash + kBestConfigEnding),
           .content = config->dump()});
    }
  }
  for (const auto& [system, cache] : gemm_files)
    files.push_back(
        {.path = "cache/" + system, .content = GemmFileText(system, cache)});
  return files;
}

}  // namespace

const Format kInductorFormat = {.name = "inductor",
                                .extension = kBestConfigEnding,
                                .recognizes = RecognizesInductor,
                                .read = ReadInductor,
                                .write = WriteInductor,
                                .also_named = IsNamedLikeGemmFile};

}  // namespace tunebank
