// What the exporters share.

#ifndef TUNEBANK_CLIENT_FORMATS_EXPORTING_H_
#define TUNEBANK_CLIENT_FORMATS_EXPORTING_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/format.h"

namespace tunebank {

// Sorts rows by file, and within a file as it had them.
void SortAsPushed(std::vector<const ResultRow*>& rows);

// Names the one place in a format's files that a row would fill. Empty if they
// have none for it.
using SlotOf = absl::FunctionRef<std::string(const ResultRow& row)>;

// The best winner for each slot among the rows whose producer is `format`,
// sorted as pushed. With kAddedOnly, slots that a row of NativeFiles fills are
// left out. Of the store's winners a pinned one fills its slot; InvalidArgument
// if others compete for one, since their times cannot be compared.
enum class Slots { kAll, kAddedOnly };
absl::StatusOr<std::vector<const ResultRow*>> WinnersBySlot(
    const BundleContent& bundle, const Format& format, Slots slots,
    SlotOf slot_of);

// The files that were pushed in `format`, as they were pushed.
std::vector<BundleFile> NativeFiles(const BundleContent& bundle,
                                    const Format& format);

// `stem`, the lowest number and `extension`, such that no file has that path.
std::string UnusedPath(const std::vector<BundleFile>& files,
                       absl::string_view stem, absl::string_view extension);

// The value of a field of the row's signature, or empty.
std::string SignatureField(const ResultRow& row, absl::string_view name);

// InvalidArgument if the row has a required fact, which the file would lose.
absl::Status CheckNothingRequired(const ResultRow& row);

// Names the row's file and line in an error.
absl::Status AtRow(const ResultRow& row, const absl::Status& status);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_EXPORTING_H_
