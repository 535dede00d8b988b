#ifndef TUNEBANK_CLIENT_CPP_BUNDLE_H_
#define TUNEBANK_CLIENT_CPP_BUNDLE_H_

#include <cstddef>
#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cpp/connection.h"
#include "proto/bundle_index.h"
#include "proto/match.h"
#include "proto/selector.h"
#include "tunebank/v1/bundle.pb.h"

namespace tunebank {

// One version of a bundle, held in this process. It answers by the server's
// rules, from the bundle's own rows alone, so every rank that holds it gets the
// same hits and misses. Immutable, so thread-safe.
class Bundle {
 public:
  // Reads a .tunebundle file. Errors are those of ReadBundleFile.
  static absl::StatusOr<Bundle> Open(const std::filesystem::path& path);

  // In one call. Compilers use Client::FetchBundle instead.
  static absl::StatusOr<Bundle> Fetch(Connection& connection,
                                      const v1::BundleRef& ref);

  const v1::BundleInfo& info() const { return info_; }

  // The number of entries.
  size_t size() const { return index_.size(); }

  // Test the answer with IsHit.
  v1::Answer Lookup(const Selector& selector,
                    Fallback fallback = Fallback::kRefuse) const;

  // The same answer's config alone, without a copy: empty for a miss, and valid
  // while the bundle is.
  absl::string_view FindConfig(const Selector& selector,
                               Fallback fallback = Fallback::kRefuse) const;

 private:
  Bundle(v1::BundleInfo info, BundleIndex index)
      : info_(std::move(info)), index_(std::move(index)) {}

  v1::BundleInfo info_;
  BundleIndex index_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CPP_BUNDLE_H_
