// Files that are one JSON object.

#ifndef TUNEBANK_CLIENT_FORMATS_JSON_FILE_H_
#define TUNEBANK_CLIENT_FORMATS_JSON_FILE_H_

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/formats/format.h"

namespace tunebank {

// Gives the line of each place in a text, for places in rising order.
class LineCounter {
 public:
  explicit LineCounter(absl::string_view text) : text_(text) {}

  size_t LineAt(size_t offset);
  size_t LineOfNext(const std::string& key);

 private:
  absl::string_view text_;
  size_t offset_ = 0;
  size_t line_ = 1;
};

// Parses a file as Python's json module would, but reads its bare Infinity and
// NaN as null. Errors name the file and line.
absl::StatusOr<nlohmann::ordered_json> ParseJsonFile(const InputFile& file);

// Runs code that reads JSON of a certain layout, and makes an InvalidArgument
// of what it throws when the layout is another.
absl::Status ExpectingLayout(absl::string_view layout,
                             absl::FunctionRef<absl::Status()> read);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_JSON_FILE_H_
