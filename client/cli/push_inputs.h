#ifndef TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_
#define TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"

namespace tunebank {

// The files that the paths given to `push` stand for.
struct PushInputs {
  struct File {
    std::filesystem::path path;  // Absolute.
    std::string label;           // As the user would write it.
    // Relative to the deepest folder that holds all that was named.
    std::string path_in_bundle;
  };

  // A folder stands for the files below it that have the extension of `format`
  // or, if that is null, of any format. Hidden files and folders are left out.
  // FailedPrecondition if a path cannot be read.
  static absl::StatusOr<PushInputs> Find(const std::vector<std::string>& paths,
                                         const Format* format);

  std::vector<File> files;  // Sorted, each once.
  std::vector<std::string>
      ignored;  // The labels of files with other extensions.
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_PUSH_INPUTS_H_
