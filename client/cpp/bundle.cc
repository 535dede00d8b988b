#include "client/cpp/bundle.h"

#include <vector>

#include "client/cpp/bundle_file.h"
#include "util/status_macros.h"

namespace tunebank {

absl::StatusOr<Bundle> Bundle::Open(const std::filesystem::path& path) {
  v1::BundleInfo info;
  std::vector<v1::IndexBlock> blocks;
  RETURN_IF_ERROR(ReadBundleFile(path, [&](v1::PullBundleResponse& message) {
    if (message.has_bundle()) info = message.bundle();
    if (message.has_block())
      blocks.push_back(std::move(*message.mutable_block()));
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(BundleIndex index, BundleIndex::Create(std::move(blocks)));
  return Bundle(std::move(info), std::move(index));
}

absl::StatusOr<Bundle> Bundle::Fetch(Connection& connection,
                                     const v1::BundleRef& ref) {
  v1::BundleInfo info;
  std::vector<v1::IndexBlock> blocks;
  RETURN_IF_ERROR(
      connection.FetchBundle(ref, [&](v1::FetchBundleResponse& message) {
        if (message.has_bundle()) info = std::move(*message.mutable_bundle());
        blocks.push_back(std::move(*message.mutable_block()));
        return absl::OkStatus();
      }));
  ASSIGN_OR_RETURN(BundleIndex index, BundleIndex::Create(std::move(blocks)));
  return Bundle(std::move(info), std::move(index));
}

v1::Answer Bundle::Lookup(const Selector& selector, Fallback fallback) const {
  return AnswerFrom(index_.Find(selector.key()), selector.environment(),
                    fallback);
}

absl::string_view Bundle::FindConfig(const Selector& selector,
                                     Fallback fallback) const {
  v1::Answer explanation;
  const Offer* offer = Match(index_.Find(selector.key()),
                             selector.environment(), fallback, explanation);
  return offer == nullptr ? absl::string_view() : offer->config;
}

}  // namespace tunebank
