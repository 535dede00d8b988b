#include "proto/arch.h"

#include <re2/re2.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

// The errors below continue the sentence "arch 'SPELLING' ...".
absl::Status UnknownArch() {
  return BadInput(
      "is unknown; write one like sm90, sm100, gfx942 or gfx1250, or "
      "VENDOR:ARCH, like intel:bmg");
}

// Replaces Triton's GPUTarget, printed or as JSON, with "BACKEND:ARCH".
std::string UnwrapGpuTarget(const std::string& text) {
  static const LazyRE2 kBackend = {R"(backend["']?\s*[=:]\s*["'](\w+))"};
  static const LazyRE2 kArch = {R"(arch["']?\s*[=:]\s*["']?([\w:+-]+))"};
  std::string backend;
  std::string arch;
  return RE2::PartialMatch(text, *kBackend, &backend) &&
                 RE2::PartialMatch(text, *kArch, &arch)
             ? absl::StrCat(backend, ":", arch)
             : text;
}

absl::Status RefuseIfNotADevice(const std::string& text) {
  struct Family {
    absl::string_view name;
    absl::string_view archs;
  };
  static constexpr Family kFamilies[] = {
      {"volta", "sm70"},          {"turing", "sm75"},
      {"ampere", "sm80 or sm86"}, {"ada", "sm89"},
      {"hopper", "sm90"},         {"blackwell", "sm100, sm103, sm120 or sm121"},
      {"rubin", "sm107"}};
  for (const auto& [name, archs] : kFamilies) {
    if (text == name) return BadInput("is a product family; write ", archs);
  }
  if (text == "native" || text == "all" || text == "all-major") {
    return BadInput("is a compiler option; write the device's arch, like sm90");
  }
  static const LazyRE2 kAmdFamily = {R"(-generic|gfx\d+x)"};
  if (RE2::PartialMatch(text, *kAmdFamily)) {
    return BadInput(
        "covers several processors; write the one that rocminfo prints, like "
        "gfx1100 or gfx1250");
  }
  // On ROCm, PyTorch reports gfx90a as 9.0 and gfx1201 as 12.0.
  static const LazyRE2 kCapability = {R"(\(?(\d{1,2})(?:\.|,\s*)(\d)\)?)"};
  std::string major;
  std::string minor;
  if (RE2::FullMatch(text, *kCapability, &major, &minor)) {
    return BadInput(
        "has no vendor; write sm", major, minor,
        " for NVIDIA or, for AMD, the gfx name that rocminfo prints");
  }
  static const LazyRE2 kDeviceIndex = {R"((cuda|hip):\d)"};
  if (RE2::FullMatch(text, *kDeviceIndex)) {
    return BadInput("is a device index; write the device's arch, like sm90");
  }
  if (absl::StrContains(text, ';')) {
    return BadInput("is a list; write the one arch that the kernel ran on");
  }
  return absl::OkStatus();
}

// `text` is a target ID without its "gfx": "942:sramecc+:xnack-".
absl::StatusOr<Target> ParseAmdTargetId(absl::string_view text) {
  static const LazyRE2 kProcessor = {
      R"((?:[6-9]|[1-9]\d)\d[0-9a-f](?:-strict)?)"};
  static const LazyRE2 kFeature = {R"(([a-z][a-z0-9]*)([+-]))"};
  const std::vector<std::string> pieces = absl::StrSplit(text, ':');
  if (!RE2::FullMatch(pieces.front(), *kProcessor)) return UnknownArch();
  Target target{.arch = "gfx" + pieces.front()};
  for (size_t i = 1; i < pieces.size(); ++i) {
    std::string name;
    std::string sign;
    if (!RE2::FullMatch(pieces[i], *kFeature, &name, &sign) ||
        !target.facts.emplace(name, sign == "+" ? "on" : "off").second) {
      return BadInput(
          "has a bad feature; write each once, with a sign, like "
          "gfx942:xnack-");
    }
  }
  return target;
}

absl::StatusOr<Target> ParseNvidia(const std::string& text) {
  static const LazyRE2 kPattern = {
      R"((?:cuda:\s*)?(sm|compute|lto)?[_ -]?\(?([1-9]\d?)(?:\.|,\s*)?(\d)\)?)"
      R"(([af]?)(\+ptx|-virtual|-real)?)"};
  std::string kind;
  int major = 0;
  int minor = 0;
  std::string suffix;
  std::string ending;
  if (!RE2::FullMatch(text, *kPattern, &kind, &major, &minor, &suffix,
                      &ending) ||
      major < 3 || major >= 30) {
    return UnknownArch();
  }
  const int capability = major * 10 + minor;
  if ((suffix == "a" && capability < 90) ||
      (suffix == "f" && capability < 100)) {
    return BadInput("has a suffix that the arch lacks; write sm", capability);
  }
  // NVIDIA renamed 10.1 to 11.0.
  Target target{.arch =
                    absl::StrCat("sm", capability == 101 ? 110 : capability)};
  if (!suffix.empty()) target.facts["suffix"] = suffix;
  if (kind == "lto") {
    target.facts["code"] = "lto";
  } else if (kind == "compute" || ending == "+ptx" || ending == "-virtual") {
    target.facts["code"] = "ptx";
  }
  return target;
}

// Reads the spellings that are only numbers, and could be either vendor's.
absl::StatusOr<Target> ParseNumericTarget(const std::string& text) {
  static const LazyRE2 kHsaVersion = {R"((\d{1,2})\.(\d)\.(1[0-5]|\d))"};
  static const LazyRE2 kSysfsVersion = {R"((\d{1,2})0(\d)(1[0-5]|0\d))"};
  int major = 0;
  int minor = 0;
  int stepping = 0;
  if (RE2::FullMatch(text, *kHsaVersion, &major, &minor, &stepping) ||
      RE2::FullMatch(text, *kSysfsVersion, &major, &minor, &stepping)) {
    return ParseAmdTargetId(absl::StrCat(major, minor, absl::Hex(stepping)));
  }
  // __CUDA_ARCH__. A number that is also an AMD processor's, like 950 or 1250,
  // is far more likely to be that processor without its "gfx".
  static const LazyRE2 kCudaArch = {R"(([3-9]\d|[12]\d\d)0)"};
  static const LazyRE2 kAlsoAmd = {R"(9[1-9]0|10[13]0|11[05]0|1200|1250|1310)"};
  std::string capability;
  if (!RE2::FullMatch(text, *kCudaArch, &capability)) return ParseNvidia(text);
  if (RE2::FullMatch(text, *kAlsoAmd)) {
    return BadInput("has no vendor; write sm", capability, " or gfx", text);
  }
  return ParseNvidia(capability);
}

absl::StatusOr<Target> ParseLowerCaseTarget(const std::string& text) {
  RETURN_IF_ERROR(RefuseIfNotADevice(text));
  if (text == kUnknownArch) return Target{.arch = kUnknownArch};
  if (text == "x86_64" || text == "amd64") return Target{.arch = "x86_64"};
  if (text == "aarch64" || text == "arm64") return Target{.arch = "aarch64"};
  if (text == "fiji" || text == "polaris10" || text == "polaris11") {
    return Target{.arch = "gfx803"};
  }
  static const LazyRE2 kAmd = {
      R"((?:hip:|(?:hip(?:v4)?-)?amdgcn-amd-amdhsa--)?(?:gfx|isa)(.*))"};
  std::string target_id;
  if (RE2::FullMatch(text, *kAmd, &target_id))
    return ParseAmdTargetId(target_id);
  if (text == "bmg") return Target{.arch = "intel:bmg"};
  static const LazyRE2 kOtherVendor = {R"(([a-z]+):[a-z][a-z0-9_.-]*[a-z0-9])"};
  static const LazyRE2 kKnownVendor = {"cuda|hip|rocm|nvidia|amd|sm|compute"};
  if (std::string vendor; RE2::FullMatch(text, *kOtherVendor, &vendor) &&
                          !RE2::FullMatch(vendor, *kKnownVendor))
    return Target{.arch = text};
  return ParseNumericTarget(text);
}

}  // namespace

absl::StatusOr<Target> ParseTarget(absl::string_view spelling) {
  // Callers ask about the same arch over and over.
  thread_local std::pair<std::string, Target> last;
  if (spelling.empty()) {
    return BadInput("no arch is given; write one like sm90 or gfx1250");
  }
  if (spelling == last.first) return last.second;
  RETURN_IF_ERROR(CheckLine("arch", spelling, limits::kNameBytes));
  absl::StatusOr<Target> target = ParseLowerCaseTarget(UnwrapGpuTarget(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(spelling))));
  if (!target.ok()) {
    return BadInput("arch ", Quoted(spelling), " ", target.status().message());
  }
  last = {std::string(spelling), *target};
  return target;
}

}  // namespace tunebank
