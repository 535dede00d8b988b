#include "client/cli/push_inputs.h"

#include <algorithm>
#include <map>
#include <optional>

#include "client/formats/registry.h"
#include "client/formats/vllm_name.h"
#include "util/files.h"
#include "util/text.h"

namespace tunebank {
namespace {

namespace fs = std::filesystem;

fs::path CommonFolder(const fs::path& a, const fs::path& b) {
  const auto end = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first;
  fs::path common;
  for (auto step = a.begin(); step != end; ++step) common /= *step;
  return common;
}

// Throws what the file system does.
PushInputs FindOrThrow(const std::vector<std::string>& paths,
                       const Format* format) {
  PushInputs inputs;
  std::map<fs::path, std::string> labels;
  std::optional<fs::path> root;
  const auto add = [&](const fs::path& file) {
    labels.emplace(fs::absolute(file).lexically_normal(),
                   Printable(file.string()));
  };
  for (const fs::path named : paths) {
    const bool is_folder = fs::is_directory(named);
    const fs::path folder = fs::absolute(is_folder ? named / "" : named)
                                .lexically_normal()
                                .parent_path();
    root = CommonFolder(root.value_or(folder), folder);
    if (!is_folder) {
      add(named);
      continue;
    }
    for (auto item = fs::recursive_directory_iterator(
             named, fs::directory_options::follow_directory_symlink);
         item != fs::end(item); ++item) {
      if (item->path().filename().string().starts_with('.')) {
        item.disable_recursion_pending();
      } else if (item->is_directory()) {
        continue;
      } else if (HasResultExtension(item->path(), format)) {
        add(item->path());
      } else {
        inputs.ignored.push_back(Printable(item->path().string()));
      }
    }
  }
  // The name of SGLang's version folder is a fact, so it stays in the paths.
  if (!TritonVersionOfFolder(*root / "file").empty())
    root = root->parent_path();
  for (const auto& [path, label] : labels) {
    inputs.files.push_back({path, label, path.lexically_relative(*root)});
  }
  std::sort(inputs.ignored.begin(), inputs.ignored.end());
  return inputs;
}

}  // namespace

absl::StatusOr<PushInputs> PushInputs::Find(
    const std::vector<std::string>& paths, const Format* format) {
  for (const std::string& path : paths) {
    if (!Exists(path)) return FileError(path);
  }
  try {
    return FindOrThrow(paths, format);
  } catch (const fs::filesystem_error& error) {
    return FileError(error.path1(), error.code().value());
  }
}

}  // namespace tunebank
