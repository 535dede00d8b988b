// Triton's cache folder: a subfolder for each compiled kernel and for each
// tuning, named by a hash. Only a compiled kernel's metadata tells its arch.

#ifndef TUNEBANK_CLIENT_FORMATS_TRITON_CACHE_H_
#define TUNEBANK_CLIENT_FORMATS_TRITON_CACHE_H_

#include <filesystem>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

struct CompiledKernel {
  std::string name;
  std::string arch;  // In Triton's spelling.
  std::string triton_version;
};

// Whether `name` is such a hash, in Base32 or hexadecimal.
bool IsCacheHash(absl::string_view name);

// The kernel in one subfolder, if there is one.
std::optional<CompiledKernel> ReadCompiledKernel(
    const std::filesystem::path& subfolder);

// The kernel of this name in a cache folder, unless it is there for several
// archs or versions, or none. Each folder is read once by each thread.
std::optional<CompiledKernel> FindCompiledKernel(
    const std::filesystem::path& cache, const std::string& name);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_TRITON_CACHE_H_
