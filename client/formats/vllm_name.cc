#include "client/formats/vllm_name.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// In the order that names have them. Others come after.
constexpr absl::string_view kNameFields[] = {
    "E",           "N",     "K",           "headdim",     "dstate",
    "device_name", "dtype", "cache_dtype", "block_shape", "per_channel_quant",
    "backend"};

}  // namespace

absl::StatusOr<ConfigFileName> ConfigFileName::Parse(absl::string_view name) {
  const auto malformed = [] {
    return BadInput(
        "no shape: the file's name must hold it, like "
        "E=8,N=3584,device_name=NVIDIA_H200.json");
  };
  if (absl::EndsWithIgnoreCase(name, ".json")) name.remove_suffix(5);
  const bool down = absl::ConsumeSuffix(&name, "_down");

  // The device is cut out first, because its name may be empty or have
  // brackets.
  ConfigFileName parsed;
  std::string text(name);
  static const LazyRE2 kDevice = {",device_name=([^,]*)"};
  if (!RE2::PartialMatch(text, *kDevice, &parsed.device)) return malformed();
  RE2::Replace(&text, *kDevice, "");
  if (down) text += ",down=1";
  absl::StatusOr<Fields> fields = ParseFields(text);
  if (!fields.ok()) return malformed();
  parsed.fields = *std::move(fields);

  const auto has = [&](absl::string_view wanted) {
    return std::any_of(
        parsed.fields.begin(), parsed.fields.end(),
        [&](const auto& field) { return field.first == wanted; });
  };
  if (has("E")) {
    parsed.kernel = kFusedMoeKernel;
  } else if (has("N") && has("K")) {
    parsed.kernel = "block_quant";
  } else if (has("headdim")) {
    parsed.kernel = "selective_state_update";
  } else {
    return malformed();
  }
  for (auto& [field, value] : parsed.fields) {
    if (field != "block_shape") continue;
    absl::StrReplaceAll({{"[", ""}, {"]", ""}, {" ", ""}, {",", "x"}}, &value);
  }
  return parsed;
}

std::string ConfigFileName::Format(bool spaced) const {
  Fields ordered = fields;
  ordered.emplace_back("device_name",
                       absl::StrReplaceAll(device, {{" ", "_"}}));
  const auto rank = [](const auto& field) {
    return std::find(std::begin(kNameFields), std::end(kNameFields),
                     field.first);
  };
  std::stable_sort(
      ordered.begin(), ordered.end(),
      [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  std::vector<std::string> parts;
  bool down = false;
  for (const auto& [name, value] : ordered) {
    if (name == "down" && value == "1") {
      down = true;
    } else if (name == "block_shape") {
      parts.push_back(absl::StrCat(
          name, "=[", absl::StrReplaceAll(value, {{"x", spaced ? ", " : ","}}),
          "]"));
    } else {
      parts.push_back(absl::StrCat(name, "=", value));
    }
  }
  return absl::StrCat(absl::StrJoin(parts, ","), down ? "_down" : "", ".json");
}

std::string TritonVersionOfFolder(const std::filesystem::path& file) {
  static const LazyRE2 kFolder = {R"(triton_(\d+(?:_\w+)+))"};
  std::string version;
  RE2::FullMatch(file.parent_path().filename().string(), *kFolder, &version);
  return absl::StrReplaceAll(version, {{"_", "."}});
}

absl::string_view ProducerOfConfigFile(const std::filesystem::path& file) {
  static const LazyRE2 kSglangMark = {R"(_down$|per_channel_quant)"};
  static const LazyRE2 kSpaced = {R"(\[\d+, )"};
  // Both write the names of these with a space.
  static const LazyRE2 kInt8Blocks = {R"(^N=.*dtype=int8_w8a8.*\[\d+, )"};
  const std::string stem = file.stem().string();
  if (!absl::StrContains(stem, "device_name=")) return "";
  if (!TritonVersionOfFolder(file).empty() ||
      RE2::PartialMatch(stem, *kSglangMark)) {
    return "sglang";
  }
  if (absl::StrContains(stem, '[') && !RE2::PartialMatch(stem, *kInt8Blocks))
    return RE2::PartialMatch(stem, *kSpaced) ? "sglang" : "vllm";
  for (auto folder = file.parent_path(); folder.has_filename();
       folder = folder.parent_path()) {
    for (const absl::string_view producer : {"vllm", "sglang"}) {
      if (absl::EqualsIgnoreCase(folder.filename().string(), producer))
        return producer;
    }
  }
  return "";
}

}  // namespace tunebank
