// What the tables share: the layout of keys, and reading of messages.

#ifndef TUNEBANK_STORAGE_RECORDS_H_
#define TUNEBANK_STORAGE_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/engine/engine.h"
#include "storage/records.pb.h"
#include "util/status_macros.h"

namespace tunebank {

// The first byte of a record's or a counter's key. These never change.
enum class Table : char {
  kAliases = 'a',
  kLatestBundles = 'b',
  kActs = 'c',
  kDebugRules = 'd',
  kEntries = 'e',
  kFindings = 'f',
  kClaims = 'h',
  kImport = 'i',
  kNamingTasks = 'j',
  kTokens = 'k',
  kKernelLinks = 'l',
  kManifests = 'm',
  kCounters = 'n',
  kBlobs = 'o',
  kPushReceipts = 'r',
  kOfferedKeys = 's',
  kTraces = 't',
  kPendingUploads = 'u',
  kBundleVersions = 'v',
  kWanted = 'w',
  kTracesByOwner = 'x',
  kMigrated = 'z',
};

// Those that a backup has.
inline constexpr Table kStoredTables[] = {
    Table::kAliases,     Table::kLatestBundles,  Table::kActs,
    Table::kDebugRules,  Table::kEntries,        Table::kFindings,
    Table::kTokens,      Table::kKernelLinks,    Table::kManifests,
    Table::kCounters,    Table::kBlobs,          Table::kPushReceipts,
    Table::kTraces,      Table::kPendingUploads, Table::kBundleVersions,
    Table::kWanted,      Table::kTracesByOwner,  Table::kNamingTasks,
    Table::kOfferedKeys, Table::kMigrated};

// Ends a part of a key. No name holds it.
inline constexpr absl::string_view kSeparator("\0", 1);

// What all of a namespace's keys in a table start with.
std::string TablePrefix(Table table, absl::string_view name_space);

// Eight bytes that sort as numbers do, or the other way round.
std::string Ascending(uint64_t number);
inline std::string Descending(uint64_t number) { return Ascending(~number); }

// DataLoss if `bytes` is not such a message.
absl::Status ParseRecord(absl::string_view bytes,
                         google::protobuf::MessageLite& record);

// An absent record gives nullopt.
template <typename Record>
absl::StatusOr<std::optional<Record>> GetRecord(const Reader& reader,
                                                absl::string_view key) {
  ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                   reader.Get(Space::kRecords, key));
  if (!bytes.has_value()) return std::nullopt;
  Record record;
  RETURN_IF_ERROR(ParseRecord(*bytes, record));
  return record;
}

// Gets a record and its position, which a later scan can start after. Returns
// whether to go on.
template <typename Record>
using RecordVisitor =
    absl::FunctionRef<bool(absl::string_view position, Record& record)>;

template <typename Record>
absl::Status ScanRecords(const Reader& reader, absl::string_view prefix,
                         absl::string_view after, RecordVisitor<Record> visit) {
  Record record;
  return reader.Scan(Space::kRecords, prefix, after,
                     [&](absl::string_view position,
                         absl::string_view bytes) -> absl::StatusOr<bool> {
                       RETURN_IF_ERROR(ParseRecord(bytes, record));
                       return visit(position, record);
                     });
}

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_RECORDS_H_
