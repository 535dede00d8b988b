// An importer reads a file or refuses it, and what it has read can be exported.
// TUNEBANK_FUZZ_FORMAT names the one to try; without it, all are.

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "client/formats/registry.h"

namespace tunebank {
namespace {

// Formats read meaning into a file's name.
std::vector<std::string> PathsFor(const std::string& format) {
  const std::string hash(64, 'a');
  const std::string moe = "E=8,N=64,device_name=NVIDIA_H200.json";
  const std::map<std::string, std::vector<std::string>> paths = {
      {"aitemplate", {"cuda.db"}},
      {"aiter", {"a8w8_blockscale_tuned_gemm.csv", "tuned_fmoe.csv"}},
      {"aiter-triton", {"gemm/gfx950-GEMM-A8W8-N=64-K=64.json"}},
      {"inductor", {"ab/" + hash + ".best_config", "cache/" + hash}},
      {"jsonl", {"rows.jsonl"}},
      {"sglang", {"triton_3_4_0/" + moe}},
      {"triton", {hash + "/kernel.autotune.json"}},
      {"tunableop", {"tunableop_results0.csv"}},
      {"vllm", {moe}}};
  return paths.at(format);
}

void ImportAndExport(const Format& format, const std::string& path,
                     absl::string_view text) {
  BundleContent content;
  const auto collect = [&](v1::BundlePart& part) {
    return content.results.Add(std::move(*part.mutable_results()), path);
  };
  RowWriter rows(collect);
  const InputFile file = {"/absent/" + path, path, text, "gfx950"};
  RecognizeFormat(file).IgnoreError();
  const absl::Status status = Import(format, file, rows);
  if (!status.ok() && !absl::IsInvalidArgument(status)) std::abort();
  content.results.Sort();
  if (status.ok()) format.write(content).IgnoreError();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const char* chosen = std::getenv("TUNEBANK_FUZZ_FORMAT");
  for (const std::string& name :
       chosen == nullptr ? FormatNames() : std::vector<std::string>{chosen}) {
    for (const std::string& path : PathsFor(name))
      ImportAndExport(*FindFormat(name), path,
                      {reinterpret_cast<const char*>(data), size});
  }
  return 0;
}

}  // namespace tunebank
