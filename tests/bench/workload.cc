#include "tests/bench/workload.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace tunebank {

namespace {

std::string HexFrom(std::mt19937_64& random, size_t digits) {
  std::string text;
  while (text.size() < digits) text += absl::StrFormat("%016x", random());
  return text.substr(0, digits);
}

std::string InductorConfig(std::mt19937_64& random) {
  return absl::StrFormat(
      R"({"XBLOCK": %d, "num_warps": %d, "num_stages": 1, "configs_hash": "%s", )"
      R"("found_by_coordesc": false, "time_taken_ms": %d, "triton_cache_hash": "%s"})",
      64 << (random() % 5), 1 << (random() % 4), HexFrom(random, 64),
      random() % 900, HexFrom(random, 52));
}

}  // namespace

std::pair<std::string, std::string> StockEntry(int number) {
  std::mt19937_64 random(number);
  std::string key = absl::StrCat("pt2:", HexFrom(random, 64),
                                 "::", HexFrom(random, 64), ":c1");
  return {std::move(key), InductorConfig(random)};
}

KernelResults::KernelResults(int count) {
  std::mt19937_64 random(count);
  for (int i = 0; i < count; ++i) {
    const Selector::Spec spec = {
        .producer = "inductor",
        .kernel = absl::StrCat("triton_poi_fused_add_mul_", i),
        .signature = absl::StrCat("source=", HexFrom(random, 32),
                                  ",x=", 1 << (random() % 24)),
        .arch = "sm90",
        .device = "NVIDIA H200",
        .toolchain = {{"triton", "3.6.0"}}};
    selectors.push_back(Selector::Create(spec).value());
    valkey_keys.push_back(absl::StrCat(spec.producer, ":", spec.kernel, ":",
                                       spec.signature,
                                       ":sm90:NVIDIA H200:3.6.0"));
    configs.push_back(InductorConfig(random));
    absl::StrAppendFormat(
        &json_lines,
        R"({"producer":"inductor","kernel":"%s","signature":"%s","arch":"sm90",)"
        R"("device":"NVIDIA H200","toolchain":{"triton":"3.6.0"},"config":"%s"})"
        "\n",
        spec.kernel, spec.signature,
        absl::StrReplaceAll(configs.back(), {{"\"", "\\\""}}));
  }
}

std::string MakeAiterTable(int rows, int number) {
  std::mt19937 random(number);
  std::vector<int> shapes(rows);
  std::iota(shapes.begin(), shapes.end(), 0);
  std::shuffle(shapes.begin(), shapes.end(), random);
  std::string text =
      "gfx,cu_num,M,N,K,libtype,kernelId,splitK,us,kernelName,tflops,bw,"
      "errRatio\n";
  for (const int shape : shapes) {
    const int kernel = static_cast<int>(random() % 60);
    absl::StrAppendFormat(
        &text,
        "gfx950,256,%d,%d,%d,ck,%d,%d,%.4f,a8w8_blockscale_1x128x128_256x%dx%"
        "dx256_16x16_16x16_"
        "1x1_16x16x1_16x16x1_1x16x1x16_4_1x1_intrawave_v%d,%.2f,%.2f,0.0\n",
        1 + shape % 1000, 128 * (1 + shape / 1000), 1024 + 128 * number, kernel,
        random() % 4, static_cast<double>(random() % 1'000'000 + 10'000) / 1e4,
        16 << (kernel % 4), 32 << (kernel / 4 % 3), 1 + kernel / 12,
        static_cast<double>(random() % 100'000) / 100,
        static_cast<double>(random() % 500'000) / 100);
  }
  return text;
}

}  // namespace tunebank
