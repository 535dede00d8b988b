#include "proto/arch.h"

#include <map>
#include <vector>

#include "proto/device.h"
#include "tests/unit/support.h"

namespace tunebank {
namespace {

TEST(ArchTest, EverySpellingOfAnArchGivesOneName) {
  const std::map<std::string, std::vector<std::string>> spellings = {
      {"sm90",
       {"sm90",
        "Sm90",
        "SM90",
        "sm_90",
        "sm_90a",
        "compute_90",
        "compute_90a",
        "lto_90",
        "9.0a",
        "9.0+PTX",
        "9.0a+PTX",
        "90",
        "90a",
        "900",
        "cuda:90",
        "cuda:9.0",
        "cuda:(9, 0)",
        "90-real",
        "90-virtual",
        " sm90 ",
        "GPUTarget(backend='cuda', arch=90, warp_size=32)",
        R"({"backend": "cuda", "arch": 90, "warp_size": 32})"}},
      {"sm75", {"750", "75"}},
      {"sm100", {"sm_100", "sm_100f", "compute_100f", "10.0a", "100", "1000"}},
      {"sm107", {"sm107"}},
      {"sm110", {"sm_110", "sm_101"}},
      {"sm121", {"sm_121", "121", "1210"}},
      {"gfx90a", {"gfx90a", "GFX90a", "90010", "9.0.10"}},
      {"gfx942",
       {"gfx942", "gfx942:sramecc+:xnack-", "hip:gfx942", "ISA942", "90402",
        "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-",
        "hipv4-amdgcn-amd-amdhsa--gfx942",
        "GPUTarget(backend='hip', arch='gfx942', warp_size=64)"}},
      {"gfx803", {"fiji", "polaris10"}},
      {"gfx1030", {"10.3.0", "100300"}},
      {"gfx1201", {"ISA1201"}},
      {"gfx1250", {"gfx1250", "gfx1250:xnack+"}},
      {"gfx1250-strict", {"gfx1250-strict"}},
      {"gfx1310", {"gfx1310"}},
      {"x86_64", {"x86_64", "AMD64"}},
      {"aarch64", {"aarch64", "arm64"}},
  };
  for (const auto& [arch, written] : spellings) {
    for (const std::string& spelling : written) {
      EXPECT_EQ(ParseTarget(spelling).value_or(Target()).arch, arch)
          << spelling;
    }
  }
}

TEST(ArchTest, SuffixesAndFeaturesBecomeFacts) {
  using Facts = std::map<std::string, std::string>;
  EXPECT_EQ(ParseTarget("sm_90")->facts, Facts());
  EXPECT_EQ(ParseTarget("gfx90a")->facts, Facts());
  EXPECT_EQ(ParseTarget("sm_100f")->facts, (Facts{{"suffix", "f"}}));
  EXPECT_EQ(ParseTarget("9.0a+PTX")->facts,
            (Facts{{"code", "ptx"}, {"suffix", "a"}}));
  EXPECT_EQ(ParseTarget("gfx942:xnack-:sramecc+")->facts,
            (Facts{{"sramecc", "on"}, {"xnack", "off"}}));
}

TEST(ArchTest, WhatIsNotADeviceIsRefusedWithWhatToWrite) {
  const std::map<std::string, std::string> advice = {
      {"", "sm90"},
      {"gfx11-generic", "gfx1100"},
      {"gfx9-4-generic", "rocminfo"},
      {"gfx125x", "gfx1250"},
      {"Blackwell", "sm100"},
      {"Hopper", "sm90"},
      {"9.0", "sm90"},
      {"(12, 0)", "sm120"},
      {"native", "sm90"},
      {"all-major", "sm90"},
      {"cuda:0", "device index"},
      {"8.0;9.0", "list"},
      {"sm_90f", "sm90"},
      {"sm_80a", "sm80"},
      {"gfx942:xnack", "sign"},
      {"950", "gfx950"},
      {"1250", "gfx1250"},
      {"gfx942:xnack+:xnack-", "once"},
      {"942", "unknown"},
      {"H100", "unknown"},
      {"sm9", "unknown"},
      {"gfx12", "unknown"},
      {"gfx125", "unknown"},
      {"sm_900", "unknown"},
  };
  for (const auto& [spelling, text] : advice) {
    EXPECT_TRUE(IsBadInput(ParseTarget(spelling), text)) << spelling;
  }
}

TEST(DeviceTest, NamesMatchWhole) {
  EXPECT_EQ(FindDevice("NVIDIA_H20")->compute_units, 78);
  EXPECT_EQ(FindDevice("NVIDIA H200")->compute_units, 132);
  EXPECT_EQ(CanonicalDeviceName(" NVIDIA\u00A0H100__PCIe"), "NVIDIA H100 PCIe");
  EXPECT_EQ(FindDevice("NVIDIA_A10")->arch, "sm86");
  EXPECT_EQ(FindDevice("NVIDIA_L20Y")->arch, "sm90");
  EXPECT_EQ(FindDevice("GeForce RTX 3090")->arch, "sm86");
  EXPECT_EQ(FindDevice("AMD_Instinct_MI455X")->arch, "gfx1250");
  EXPECT_FALSE(FindDevice("NVIDIA H2000").has_value());
  EXPECT_FALSE(FindDevice("AMD_Radeon_Graphics").has_value());
  EXPECT_FALSE(FindDevice("").has_value());
}

TEST(DeviceTest, AMigSliceHasItsCardsArchButNotItsUnits) {
  EXPECT_EQ(FindDevice("NVIDIA H100 80GB HBM3 MIG 1g.10gb")->compute_units, 16);
  EXPECT_EQ(FindDevice("NVIDIA H200 MIG 2g.35gb")->arch, "sm90");
  EXPECT_EQ(FindDevice("NVIDIA H200 MIG 2g.35gb")->compute_units, 0);
}

}  // namespace
}  // namespace tunebank
