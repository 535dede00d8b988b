#ifndef TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_
#define TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"

namespace tunebank {

// The files that the paths given to `push` stand for.
struct PushInputs {
  struct File {
    std::filesystem::path path;  // Absolute, and ready to read.
    std::string label;           // As the user would write it.
    // Relative to the deepest folder that holds all that was named.
    std::string path_in_bundle;
    // The user's own file: this one, or the one that it was unpacked from.
    std::filesystem::path original;
  };

  // A folder or an archive stands for the files in it that are named like those
  // of `format` or, if that is null, of any format, and a compressed file for
  // its content. Hidden files and folders are left out. FailedPrecondition if a
  // path cannot be read; InvalidArgument for a bad archive.
  static absl::StatusOr<PushInputs> Find(const std::vector<std::string>& paths,
                                         const Format* format);

  std::vector<File> files;  // Sorted, each once.
  // The labels of files with other names.
  std::vector<std::string> ignored;
  // Holds what was unpacked, and goes with the last copy of this.
  std::shared_ptr<const std::filesystem::path> scratch;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_
