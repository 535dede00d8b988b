#ifndef TUNEBANK_CLIENT_FORMATS_ROW_WRITER_H_
#define TUNEBANK_CLIENT_FORMATS_ROW_WRITER_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tunebank/v1/bundle.pb.h"

namespace tunebank {

// Checks the rows that an importer reads from one file, and packs them into
// bundle parts. Not thread-safe. A bad row is InvalidArgument.
class RowWriter {
 public:
  // Gets each full part, and may move from it. It must outlive the writer.
  using PartSink = absl::FunctionRef<absl::Status(v1::BundlePart&)>;

  // With `shapes_only`, measurements go unchecked.
  explicit RowWriter(PartSink sink, bool shapes_only = false)
      : sink_(sink), shapes_only_(shapes_only) {}

  bool shapes_only() const { return shapes_only_; }

  // Sets what the rows that follow have in common.
  absl::Status StartGroup(absl::string_view producer, absl::string_view kernel,
                          absl::string_view arch,
                          const v1::Environment& environment);

  // Moves from `measurement`.
  absl::Status Add(absl::string_view signature, v1::Measurement& measurement);

  // Call it after the last row.
  absl::Status Flush();

  // Something that the user should hear about the file. Repeats are dropped.
  void Note(std::string note);
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  v1::ResultGroup& CurrentGroup();

  PartSink sink_;
  bool shapes_only_;
  v1::ResultGroup heading_;  // The current group, without rows.
  v1::BundlePart part_;
  size_t part_bytes_ = 0;
  // The groups in `part_`, by their heading's bytes.
  absl::flat_hash_map<std::string, v1::ResultGroup*> groups_;
  v1::ResultGroup* current_ = nullptr;
  std::vector<std::string> notes_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_ROW_WRITER_H_
