// What a file format provides. Each has a file of its own, and a row in
// registry.cc. docs/formats.md says how each maps to the model.

#ifndef TUNEBANK_CLIENT_FORMATS_FORMAT_H_
#define TUNEBANK_CLIENT_FORMATS_FORMAT_H_

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/row_writer.h"
#include "proto/result_set.h"

namespace tunebank {

// A file to import.
struct InputFile {
  // An error at a line of this file, or OK for OK.
  absl::Status AtLine(size_t line, const absl::Status& status) const;
  // An error about the whole file.
  absl::Status Refuse(absl::string_view cause) const;

  // The last part of the path, in lower case.
  std::string LowerCaseName() const;

  // Whether the name marks a list of shapes to tune, which holds no results.
  bool IsUntunedList() const;

  std::filesystem::path path;  // Absolute: some formats read meaning into it.
  std::string label;           // What messages call it.
  absl::string_view text;
  std::string default_arch;  // For rows that state none. May be empty.
  // The build that its results are for, where the format cannot say so itself.
  std::map<std::string, std::string> toolchain;
};

struct BundleFile {
  std::string path;  // Relative.
  std::string format;
  std::string content;
};

// A whole bundle, or some winners, to export.
struct BundleContent {
  std::vector<BundleFile> files;  // Those that may be written as they are.
  ResultSet results;              // Sorted.
  // Set if the rows are the store's winners: which of them are pinned.
  std::optional<std::set<const v1::Measurement*>> pinned;
};

struct Format {
  // Also the producer of its rows, unless the rows name their own.
  absl::string_view name;
  absl::string_view extension;

  // Whether a file with that extension bears this format's marks.
  bool (*recognizes)(const InputFile& file);

  // `file.text` is UTF-8, not blank, and has no byte-order mark.
  // InvalidArgument, naming the file, line and cause, if it is bad.
  absl::Status (*read)(const InputFile& file, RowWriter& rows);

  // The files that this format's consumer loads. InvalidArgument if a row
  // cannot be written in it without changing its meaning.
  absl::StatusOr<std::vector<BundleFile>> (*write)(const BundleContent& bundle);

  // Whether a file without that extension may be in this format too.
  bool (*also_named)(const std::filesystem::path& path) = nullptr;
  // Then `read` gets any bytes.
  bool is_binary = false;
};

extern const Format kAiterFormat;
extern const Format kAitemplateFormat;
extern const Format kAiterTritonFormat;
extern const Format kInductorFormat;
extern const Format kJsonLinesFormat;
extern const Format kTritonFormat;
extern const Format kSglangFormat;
extern const Format kTunableOpFormat;
extern const Format kVllmFormat;

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_FORMAT_H_
