#include "proto/device.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tunebank {
namespace {

using DeviceTable = absl::flat_hash_map<absl::string_view, DeviceInfo>;

// By lower-case name, without the vendor's. Radeon parts have no count, because
// PyTorch reports half of what AMD's tables say.
const DeviceTable& Devices() {
  static const auto* const kDevices = new DeviceTable{
      {"tesla v100-sxm2-16gb", {"sm70", 80}},
      {"tesla t4", {"sm75", 40}},
      {"a100-sxm4-40gb", {"sm80", 108}},
      {"a100-sxm4-80gb", {"sm80", 108}},
      {"a100 80gb pcie", {"sm80", 108}},
      {"a100 80gb pcie mig 1g.10gb", {"sm80", 14}},
      {"a800-sxm4-80gb", {"sm80", 108}},
      {"a30", {"sm80", 56}},
      {"a40", {"sm86", 84}},
      {"a10", {"sm86", 72}},
      {"a10g", {"sm86", 80}},
      {"rtx a6000", {"sm86", 84}},
      {"geforce rtx 3090", {"sm86", 82}},
      {"l4", {"sm89", 58}},
      {"l20", {"sm89", 92}},
      {"l40", {"sm89", 142}},
      {"l40s", {"sm89", 142}},
      {"geforce rtx 4090", {"sm89", 128}},
      {"rtx 5880 ada generation", {"sm89"}},
      {"rtx 6000 ada generation", {"sm89"}},
      {"h100", {"sm90"}},
      {"h100 80gb hbm3", {"sm90", 132}},
      {"h100 80gb hbm3 mig 1g.10gb", {"sm90", 16}},
      {"h100 80gb hbm3 mig 2g.20gb", {"sm90", 32}},
      {"h100 80gb hbm3 mig 3g.40gb", {"sm90", 60}},
      {"h100 pcie", {"sm90", 114}},
      {"h100 nvl", {"sm90", 132}},
      {"h800", {"sm90", 132}},
      {"h800 pcie", {"sm90", 114}},
      {"l20y", {"sm90"}},
      {"h200", {"sm90", 132}},
      {"h200 nvl", {"sm90"}},
      {"h20", {"sm90", 78}},
      {"h20-3e", {"sm90", 78}},
      {"gh200", {"sm90", 132}},
      {"gh200 120gb", {"sm90", 132}},
      {"gh200 480gb", {"sm90", 132}},
      {"gh200 144g hbm3e", {"sm90", 132}},
      {"b100", {"sm100"}},
      {"b200", {"sm100", 148}},
      {"b200 mig 1g.23gb", {"sm100", 18}},
      {"gb200", {"sm100", 152}},
      {"b300", {"sm103", 148}},
      {"b300 sxm6 ac", {"sm103", 148}},
      {"gb300", {"sm103", 152}},
      {"vr200", {"sm107"}},
      {"thor", {"sm110"}},
      {"geforce rtx 5080", {"sm120", 84}},
      {"geforce rtx 5090", {"sm120", 170}},
      {"rtx pro 6000 blackwell server edition", {"sm120", 188}},
      {"rtx pro 6000 blackwell workstation edition", {"sm120", 188}},
      {"rtx pro 6000 blackwell max-q workstation edition", {"sm120"}},
      {"gb10", {"sm121", 48}},
      {"instinct mi50", {"gfx906", 60}},
      {"instinct mi60", {"gfx906", 64}},
      {"instinct mi50/mi60", {"gfx906"}},
      {"instinct mi100", {"gfx908", 120}},
      {"instinct mi210", {"gfx90a", 104}},
      {"instinct mi250", {"gfx90a", 104}},
      {"instinct mi250x", {"gfx90a", 110}},
      {"instinct mi250x/mi250", {"gfx90a"}},
      {"instinct mi300a", {"gfx942", 228}},
      {"instinct mi300x", {"gfx942", 304}},
      {"instinct mi300x hf", {"gfx942", 304}},
      {"instinct mi308x", {"gfx942", 80}},
      {"instinct mi325x", {"gfx942", 304}},
      {"instinct mi325 oam", {"gfx942", 304}},
      {"instinct mi350x", {"gfx950", 256}},
      {"instinct mi350 oam", {"gfx950", 256}},
      {"instinct mi355x", {"gfx950", 256}},
      {"instinct mi355 oam", {"gfx950", 256}},
      {"instinct mi450", {"gfx1250"}},
      {"instinct mi455x", {"gfx1250", 256}},
      {"radeon rx 6900 xt", {"gfx1030"}},
      {"radeon rx 7900 xtx", {"gfx1100"}},
      {"radeon rx 7900 xt", {"gfx1100"}},
      {"radeon pro w7900", {"gfx1100"}},
      {"radeon rx 7800 xt", {"gfx1101"}},
      {"radeon 8060s", {"gfx1151"}},
      {"radeon 8060s graphics", {"gfx1151"}},
      {"radeon(tm) 8060s graphics", {"gfx1151"}},
      {"radeon rx 9070 xt", {"gfx1201"}},
      {"radeon r9700", {"gfx1201"}},
  };
  return *kDevices;
}

// The arch of a product that the table lacks, by its line. Its units are
// unknown.
std::optional<DeviceInfo> FindByProductLine(const std::string& product) {
  struct Line {
    LazyRE2 pattern;
    absl::string_view arch;
  };
  static const Line kLines[] = {
      {{R"(^(tesla )?v100s?\b)"}, "sm70"},
      {{R"(^a[18]00\b)"}, "sm80"},
      {{R"(^geforce rtx 30\d0|^rtx a\d{3,4}\b)"}, "sm86"},
      {{R"(^geforce rtx 40\d0|^rtx \d{3,4} .*ada generation)"}, "sm89"},
      {{R"(^g?h(100|200|800|20)\b)"}, "sm90"},
      {{R"(^g?b200\b)"}, "sm100"},
      {{R"(^g?b300\b)"}, "sm103"},
      {{R"(^geforce rtx 50\d0|^rtx pro \d{3,4}d? .*blackwell)"}, "sm120"},
      {{R"(^instinct mi3(00|08|25))"}, "gfx942"},
      {{R"(^instinct mi35[05])"}, "gfx950"},
      {{R"(^radeon (ai pro r9700|rx 9070))"}, "gfx1201"}};
  for (const Line& line : kLines) {
    if (RE2::PartialMatch(product, *line.pattern))
      return DeviceInfo{.arch = line.arch};
  }
  return std::nullopt;
}

}  // namespace

std::string CanonicalDeviceName(absl::string_view name) {
  std::string canonical = absl::StrJoin(
      absl::StrSplit(absl::StrReplaceAll(name, {{"_", " "}, {"\u00A0", " "}}),
                     ' ', absl::SkipEmpty()),
      " ");
  return canonical == "AMD Radeon Graphics" ? "" : canonical;
}

std::optional<DeviceInfo> FindDevice(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(CanonicalDeviceName(name));
  const absl::string_view product =
      absl::StripPrefix(absl::StripPrefix(lower, "nvidia "), "amd ");
  const DeviceTable& devices = Devices();
  if (const auto found = devices.find(product); found != devices.end()) {
    return found->second;
  }
  // A MIG slice has its card's arch, but fewer units.
  const auto card = devices.find(product.substr(0, product.find(" mig ")));
  if (card == devices.end()) return FindByProductLine(std::string(product));
  return DeviceInfo{.arch = card->second.arch};
}

bool HasDeviceWithUnits(absl::string_view arch, uint32_t compute_units) {
  return std::any_of(Devices().begin(), Devices().end(), [&](const auto& row) {
    return row.second.arch == arch && row.second.compute_units == compute_units;
  });
}

}  // namespace tunebank
