#ifndef TUNEBANK_SERVER_CORE_BUNDLES_H_
#define TUNEBANK_SERVER_CORE_BUNDLES_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/bundle_index.h"
#include "server/core/bundle_reader.h"
#include "server/core/caller.h"
#include "server/core/message_source.h"
#include "storage/engine/engine.h"
#include "storage/engine/key_locks.h"
#include "storage/hot_cache.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// Reads bundles. Thread-safe. service.proto documents the requests and their
// errors.
class Bundles {
 public:
  // A bundle's winners, ready to send.
  using Packed = std::vector<v1::FetchBundleResponse>;

  // `engine` must outlive this.
  Bundles(const Engine& engine, size_t cache_bytes)
      : engine_(engine),
        cache_(cache_bytes / 2, /*shards=*/1),
        indexes_(cache_bytes / 2, /*shards=*/1) {}

  absl::StatusOr<std::shared_ptr<const Packed>> Fetch(const Caller& caller,
                                                      const v1::BundleRef& ref);

  // For a request that names a bundle.
  absl::StatusOr<v1::LookupResponse> Lookup(const Caller& caller,
                                            const v1::LookupRequest& request);

  absl::Status Pull(const Caller& caller, const v1::BundleRef& ref,
                    ReplySink<v1::PullBundleResponse> send) const;

  absl::StatusOr<v1::ListBundlesResponse> List(
      const Caller& caller, const v1::ListBundlesRequest& request) const;

 private:
  struct Index {
    BundleIndex winners;
    size_t bytes;
  };

  // Makes `ref` name one version that stands, and returns its key in the
  // caches.
  absl::StatusOr<std::string> Pin(const Caller& caller,
                                  v1::BundleRef& ref) const;
  absl::StatusOr<std::shared_ptr<const Index>> IndexOf(const Caller& caller,
                                                       v1::BundleRef ref);
  absl::StatusOr<Packed> Pack(const Caller& caller,
                              const v1::BundleRef& ref) const;

  const Engine& engine_;
  HotCache<Packed> cache_;
  HotCache<Index> indexes_;
  // So that ranks which start together pack their bundle once.
  KeyLocks packing_;
  // They share one that is too large for the cache while it is being sent.
  absl::Mutex mutex_;
  std::string last_name_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<const Packed> last_fetched_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_BUNDLES_H_
