// The to-do lists that tuners read: TunableOp's and AITER's untuned files, and
// JSON Lines without configs.

#ifndef TUNEBANK_CLIENT_FORMATS_WANTED_LISTS_H_
#define TUNEBANK_CLIENT_FORMATS_WANTED_LISTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "tunebank/v1/advice.pb.h"

namespace tunebank {

// The first two kinds say nothing of the machine, so their shapes get
// `file.default_arch` and `environment`. InvalidArgument, naming the file, line
// and cause, if it is bad.
absl::StatusOr<std::vector<v1::Wanted>> ReadWantedList(
    const InputFile& file, const v1::Environment& environment);

std::vector<std::string> WantedListFormats();

// The shapes of that format's producer, in order. If they are for several
// archs, each arch gets a folder. InvalidArgument for a shape that it cannot
// hold.
absl::StatusOr<std::vector<BundleFile>> WriteWantedLists(
    absl::string_view format, const std::vector<v1::Wanted>& wanted);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_WANTED_LISTS_H_
