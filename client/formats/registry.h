// The way in to all formats.

#ifndef TUNEBANK_CLIENT_FORMATS_REGISTRY_H_
#define TUNEBANK_CLIENT_FORMATS_REGISTRY_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/format.h"

namespace tunebank {

std::vector<std::string> FormatNames();

// Null if there is none of that name.
const Format* FindFormat(absl::string_view name);

// Whether `format` or, if that is null, some format has files named like this.
// Triton's own files in a cache folder are not.
bool IsNamedLikeResults(const std::filesystem::path& path,
                        const Format* format);

// InvalidArgument, saying what to do, if no format's marks are on the file.
absl::StatusOr<const Format*> RecognizeFormat(const InputFile& file);

// Writes all of a file's rows. InvalidArgument, naming the file, line and
// cause, if it is bad; other errors are the writer's.
absl::Status Import(const Format& format, InputFile file, RowWriter& rows);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_REGISTRY_H_
