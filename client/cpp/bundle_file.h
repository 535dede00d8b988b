// A .tunebundle file: a bundle's whole download, which is read with no server.
// docs/storage.md gives the format.

#ifndef TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_
#define TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "client/cpp/connection.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Downloads a version to a file, which appears only if it is whole.
absl::StatusOr<v1::BundleInfo> SaveBundleFile(
    Connection& connection, const v1::BundleRef& ref,
    const std::filesystem::path& path);

// InvalidArgument if the file is damaged, cut short or in a newer format. What
// `sink` got before an error must be thrown away.
absl::Status ReadBundleFile(const std::filesystem::path& path,
                            MessageSink<v1::PullBundleResponse> sink);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_BUNDLE_FILE_H_
