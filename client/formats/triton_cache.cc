#include "client/formats/triton_cache.h"

#include <re2/re2.h>

#include <map>
#include <nlohmann/json.hpp>
#include <system_error>

#include "client/formats/json_text.h"
#include "proto/limits.h"
#include "util/files.h"

namespace tunebank {

bool IsCacheHash(absl::string_view name) {
  static const LazyRE2 kHash = {"[A-Z2-7]{52}|[0-9a-f]{64}"};
  return RE2::FullMatch(std::string(name), *kHash);
}

std::optional<CompiledKernel> ReadCompiledKernel(
    const std::filesystem::path& subfolder) {
  std::error_code error;
  for (std::filesystem::directory_iterator file(subfolder, error), end;
       file != end; file.increment(error)) {
    if (file->path().extension() != ".json") continue;
    absl::StatusOr<nlohmann::json> metadata =
        ParseJsonObject(ReadFile(file->path(), limits::kMiB).value_or(""));
    if (!metadata.ok() || !(*metadata)["name"].is_string() ||
        !(*metadata)["target"].is_object())
      continue;
    const nlohmann::json& version = (*metadata)["triton_version"];
    return CompiledKernel{
        (*metadata)["name"], (*metadata)["target"].dump(),
        version.is_string() ? version.get<std::string>() : ""};
  }
  return std::nullopt;
}

std::optional<CompiledKernel> FindCompiledKernel(
    const std::filesystem::path& cache, const std::string& name) {
  thread_local std::map<std::filesystem::path,
                        std::map<std::string, std::optional<CompiledKernel>>>
      read;
  const auto [kernels, is_new] = read.try_emplace(cache);
  std::error_code error;
  for (std::filesystem::directory_iterator each(cache, error), end;
       is_new && each != end; each.increment(error)) {
    const auto kernel = IsCacheHash(each->path().filename().string())
                            ? ReadCompiledKernel(each->path())
                            : std::nullopt;
    if (!kernel.has_value()) continue;
    std::optional<CompiledKernel>& known =
        kernels->second.try_emplace(kernel->name, kernel).first->second;
    if (known.has_value() && (known->arch != kernel->arch ||
                              known->triton_version != kernel->triton_version))
      known.reset();
  }
  return kernels->second[name];
}

}  // namespace tunebank
