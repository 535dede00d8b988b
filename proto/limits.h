// The stated limits on input. docs/limits.md lists them for users.

#ifndef TUNEBANK_PROTO_LIMITS_H_
#define TUNEBANK_PROTO_LIMITS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace tunebank::limits {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// Namespaces, producers, bundle names, fact names, ids.
inline constexpr size_t kNameBytes = 128;
// Device names, fact values, writers, label values, trace names, file paths.
inline constexpr size_t kLabelBytes = kKiB;
inline constexpr size_t kKernelBytes = 4 * kKiB;
inline constexpr size_t kSignatureBytes = 16 * kKiB;
// Facts of an environment; labels of a bundle.
inline constexpr int kFacts = 64;

// A measurement with its config, notes and candidates.
inline constexpr size_t kMeasurementBytes = kMiB;
// Measurements kept for an entry.
inline constexpr int kHistory = 32;
inline constexpr int kEnvironmentsPerKey = 4096;
// Everything stored under one key.
inline constexpr size_t kKeyRecordBytes = 48 * kMiB;

inline constexpr int kAliasesPerFile = 4096;
// A Redis key.
inline constexpr size_t kBlobNameBytes = 4 * kKiB;

// One gRPC message, either way; also one Redis command.
inline constexpr size_t kMessageBytes = 64 * kMiB;
// The size that writers of streams aim their messages at.
inline constexpr size_t kPieceBytes = 256 * kKiB;
inline constexpr int kKeysPerLookup = 100'000;
inline constexpr uint32_t kDefaultPageSize = 100;
inline constexpr uint32_t kPageSize = 1000;

inline constexpr size_t kBundleRows = 5'000'000;
inline constexpr size_t kBundleMembers = 100'000;
// A bundle's result rows, encoded; also one result file.
inline constexpr uint64_t kBundleResultBytes = 2 * kGiB;
// What one archive or compressed result file unpacks to.
inline constexpr uint64_t kUnpackedBytes = 2 * kGiB;
inline constexpr size_t kArchiveMembers = 1'000'000;
// One trace; also a bundle's files and traces together.
inline constexpr uint64_t kUploadBytes = 16 * kGiB;
// A longer line of a trace is parsed and searched in pieces of this size.
inline constexpr size_t kTraceLineBytes = 16 * kMiB;
// What a search, a diff or a page shows of one line; also a search pattern.
inline constexpr size_t kShownLineBytes = 4 * kKiB;
// The kernels of a bundle that its traces are linked to.
inline constexpr size_t kLinkedKernels = 10'000;
// Lines of each trace in a diff.
inline constexpr uint64_t kDiffLines = 10'000'000;

// In one namespace.
inline constexpr size_t kCountedMissBytes = 16 * kMiB;
inline constexpr size_t kListedWantedBytes = 48 * kMiB;
inline constexpr size_t kDebugRules = 100;
inline constexpr uint32_t kDebugRuleSeconds = 7 * 24 * 3600;
// In one rule or one trace.
inline constexpr size_t kDebugSwitches = 32;

inline constexpr size_t kTokens = 10'000;
// gRPC calls in progress.
inline constexpr int kCallsPerToken = 2000;
inline constexpr int kCalls = 8000;
// A stranger is a connection that has not shown a token yet.
inline constexpr size_t kRedisConnections = 30'000;
inline constexpr size_t kRedisStrangers = 2048;
inline constexpr size_t kWebConnections = 2000;
inline constexpr size_t kWebStrangers = 256;
// To sign in, to send a request, or to take a Redis or web reply.
inline constexpr std::chrono::seconds kStallTime(60);
// Between the messages of a gRPC download, which a person may be paging
// through, and of an upload, whose command may be silent.
inline constexpr std::chrono::hours kReaderStallTime(1);
inline constexpr std::chrono::hours kWriterStallTime(7 * 24);
inline constexpr std::chrono::hours kRedisIdleTime(24);

// The revocations of a config or a writer that one namespace may have in force.
inline constexpr int kRevocationRules = 1000;

}  // namespace tunebank::limits

#endif  // TUNEBANK_PROTO_LIMITS_H_
