// The names of vLLM's and SGLang's config files, which hold most of the key:
//   E=8,N=3584,device_name=NVIDIA_H200,dtype=fp8_w8a8,block_shape=[128,128].json

#ifndef TUNEBANK_CLIENT_FORMATS_VLLM_NAME_H_
#define TUNEBANK_CLIENT_FORMATS_VLLM_NAME_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/signature.h"

namespace tunebank {

inline constexpr char kFusedMoeKernel[] = "fused_moe";

struct ConfigFileName {
  // InvalidArgument if `name` is not of that form.
  static absl::StatusOr<ConfigFileName> Parse(absl::string_view name);

  // The name as vLLM writes it or, with `spaced`, as SGLang does.
  std::string Format(bool spaced) const;

  absl::string_view kernel;
  std::string device;
  Fields fields;  // The signature, without M.
};

// "3.5.1" for a file in a folder "triton_3_5_1"; else empty.
std::string TritonVersionOfFolder(const std::filesystem::path& file);

// "vllm" or "sglang", by the marks in the file's name and folders; else empty.
absl::string_view ProducerOfConfigFile(const std::filesystem::path& file);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_VLLM_NAME_H_
