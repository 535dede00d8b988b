#include "client/cli/push_inputs.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "client/formats/archive.h"
#include "client/formats/registry.h"
#include "client/formats/vllm_name.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"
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

fs::path Absolute(const fs::path& path) {
  return fs::absolute(path).lexically_normal();
}

// Each file has a place: where it is or, if it is packed, where it would be
// after unpacking. Throws what the file system does.
class InputFinder {
 public:
  explicit InputFinder(const Format* format) : format_(format) {}

  absl::Status Add(const fs::path& named) {
    const bool is_folder = fs::is_directory(named);
    archive_ = !is_folder && IsArchive(named) ? named : fs::path();
    const fs::path place = Absolute(is_folder ? named : UnpackedName(named));
    const fs::path folder =
        (is_folder || IsArchive(named) ? place / "" : place).parent_path();
    root_ = CommonFolder(root_.value_or(folder), folder);
    if (is_folder) return AddFolder(named, place, named);
    if (!IsArchive(named)) return AddFile(named, place, named);

    ASSIGN_OR_RETURN(const fs::path unpacked, ScratchFor(place));
    fs::create_directories(unpacked);
    RETURN_IF_ERROR(
        ExtractArchive(named, unpacked, [&](const fs::path& member) {
          // Every JSON file, because Triton's tell the arch of others.
          if (member.extension() == ".json" || IsResultFile(member))
            return true;
          inputs_.ignored.push_back(Printable((named / member).string()));
          return false;
        }));
    return AddFolder(unpacked, place, named);
  }

  PushInputs Finish() && {
    // The name of SGLang's version folder is a fact, so it stays in the paths.
    fs::path root = root_.value_or("");
    if (!TritonVersionOfFolder(root / "file").empty())
      root = root.parent_path();
    for (auto& [place, file] : files_) {
      file.path_in_bundle = place.lexically_relative(root);
      inputs_.files.push_back(std::move(file));
    }
    std::sort(inputs_.ignored.begin(), inputs_.ignored.end());
    return std::move(inputs_);
  }

 private:
  bool IsResultFile(const fs::path& path) const {
    return !IsArchive(path) && IsNamedLikeResults(UnpackedName(path), format_);
  }

  absl::Status AddFolder(const fs::path& folder, const fs::path& place,
                         const fs::path& label) {
    for (auto item = fs::recursive_directory_iterator(
             folder, fs::directory_options::follow_directory_symlink);
         item != fs::end(item); ++item) {
      const fs::path inside = item->path().lexically_relative(folder);
      if (item->path().filename().string().starts_with('.')) {
        item.disable_recursion_pending();
        if (item->is_directory())
          inputs_.ignored.push_back(Printable((label / inside / "").string()));
      } else if (item->is_directory()) {
        continue;
      } else if (IsResultFile(Absolute(item->path()))) {
        RETURN_IF_ERROR(AddFile(item->path(), place / UnpackedName(inside),
                                label / inside));
      } else {
        inputs_.ignored.push_back(Printable((label / inside).string()));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddFile(const fs::path& file, const fs::path& place,
                       const fs::path& label) {
    const auto [source, is_new] = sources_.emplace(place, Absolute(label));
    if (!is_new) {
      return source->second == Absolute(label)
                 ? absl::OkStatus()
                 : BadInput(Printable(label.string()), " and ",
                            files_[place].label,
                            " would have one name in the bundle");
    }
    PushInputs::File& added =
        files_[place] = {Absolute(file), Printable(label.string())};
    added.original = archive_.empty() ? file : archive_;
    if (!IsCompressed(file)) return absl::OkStatus();
    ASSIGN_OR_RETURN(added.path, ScratchFor(place));
    return ExtractFile(file, added.path);
  }

  // A new path that ends like `place`, because formats read meaning into that.
  absl::StatusOr<fs::path> ScratchFor(const fs::path& place) {
    if (inputs_.scratch == nullptr) {
      std::string folder = fs::temp_directory_path() / "tunebank-XXXXXX";
      if (mkdtemp(folder.data()) == nullptr) return FileError(folder);
      inputs_.scratch.reset(new fs::path(Absolute(folder)),
                            [](const fs::path* path) {
                              std::error_code ignored;
                              fs::remove_all(*path, ignored);
                              delete path;
                            });
    }
    return *inputs_.scratch / std::to_string(++unpacked_) /
           place.relative_path();
  }

  const Format* format_;
  PushInputs inputs_;
  std::optional<fs::path> root_;
  fs::path archive_;  // The one that is being added, if any.
  std::map<fs::path, PushInputs::File> files_;  // These two by place.
  std::map<fs::path, fs::path> sources_;
  int unpacked_ = 0;
};

}  // namespace

absl::StatusOr<PushInputs> PushInputs::Find(
    const std::vector<std::string>& paths, const Format* format) {
  InputFinder finder(format);
  try {
    for (const std::string& path : paths) {
      if (!Exists(path)) return FileError(path);
      RETURN_IF_ERROR(finder.Add(path));
    }
  } catch (const fs::filesystem_error& error) {
    return FileError(error.path1(), error.code().value());
  }
  return std::move(finder).Finish();
}

}  // namespace tunebank
