#ifndef TUNEBANK_SERVER_CORE_STAGED_BUNDLE_H_
#define TUNEBANK_SERVER_CORE_STAGED_BUNDLE_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/result_set.h"
#include "server/core/trace_writer.h"
#include "storage/chunked_text.h"
#include "storage/records.pb.h"
#include "storage/upload.h"
#include "util/hash.h"

namespace tunebank {

// A bundle's content, staged and waiting for its commit.
struct StagedBundle {
  Manifest manifest;
  std::vector<WrittenTrace> traces;  // With no owner yet.
  ResultSet results;                 // Sorted.
  std::set<std::string> paths;
  std::multiset<std::string> member_digests;
  uint64_t size_bytes = 0;
  uint64_t result_bytes = 0;
  std::string digest;
};

// Checks the parts of a bundle as they arrive, and writes them into an upload.
// Not thread-safe. InvalidArgument if they are malformed or past a limit.
class BundleStager {
 public:
  // Both must outlive the stager.
  BundleStager(Upload& upload, const v1::Origin& origin, Secrets secrets);

  // Has the limits, the size and the digest cover `other` too, which is in the
  // same upload.
  void CountIn(const StagedBundle& other);

  absl::Status Add(v1::BundlePart part);

  absl::StatusOr<StagedBundle> Finish() &&;

 private:
  // The file or trace that parts now belong to.
  struct Member {
    v1::BundlePart opening;
    std::optional<TextWriter> text;  // Either this, or
    std::unique_ptr<TraceWriter> trace;
    std::vector<uint32_t> result_chunks;
    Digest data_digest;
    Digest results_digest;
  };

  absl::Status Open(v1::BundlePart opening);
  absl::Status AddData(absl::string_view data);
  absl::Status AddResults(v1::ResultGroups results);
  absl::Status CloseMember();
  absl::Status CheckNoFileIsAFolder() const;

  Upload& upload_;
  const v1::Origin& origin_;
  const Secrets secrets_;
  std::set<std::string> kernels_;  // Of the results so far.
  StagedBundle staged_;
  std::optional<Member> member_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_STAGED_BUNDLE_H_
