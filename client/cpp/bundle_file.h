// A .tunebundle file: a bundle's whole download, which is read with no server.
// docs/storage.md gives the format.

#ifndef TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_
#define TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cpp/connection.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Streams a bundle's download into the sink that it is given.
using BundleSource =
    absl::FunctionRef<absl::Status(MessageSink<v1::PullBundleResponse>)>;

// The file appears only if it is whole.
absl::Status WriteBundleFile(const std::filesystem::path& path,
                             BundleSource source);

// InvalidArgument if the file is damaged, cut short or in a newer format. What
// `sink` got before an error must be thrown away.
absl::Status ReadBundleFile(const std::filesystem::path& path,
                            MessageSink<v1::PullBundleResponse> sink);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_
