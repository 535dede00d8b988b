#include "storage/integrity.h"

#include <google/protobuf/empty.pb.h>

#include <algorithm>
#include <map>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/environment.h"
#include "storage/act_table.h"
#include "storage/blob_table.h"
#include "storage/bundle_table.h"
#include "storage/chunked_text.h"
#include "storage/counters.h"
#include "storage/records.h"
#include "storage/trace_table.h"
#include "storage/upload.h"
#include "tunebank/v1/act.pb.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kShownProblems = 100;

absl::Status Expect(bool holds, absl::string_view problem) {
  return holds ? absl::OkStatus() : absl::DataLossError(problem);
}

class StoreChecker {
 public:
  explicit StoreChecker(const Reader& reader) : reader_(reader) {}

  absl::StatusOr<v1::CheckReport> Run() && {
    RETURN_IF_ERROR(CheckTable(Table::kEntries, &StoreChecker::CheckKey));
    RETURN_IF_ERROR(
        CheckTable(Table::kLatestBundles, &StoreChecker::CheckLatest));
    RETURN_IF_ERROR(
        CheckTable(Table::kBundleVersions, &StoreChecker::CheckVersion));
    RETURN_IF_ERROR(CheckTable(Table::kTraces, &StoreChecker::CheckTrace));
    RETURN_IF_ERROR(
        CheckTable(Table::kTracesByOwner, &StoreChecker::CheckListedTrace));
    RETURN_IF_ERROR(CheckTable(Table::kKernelLinks, &StoreChecker::CheckLink));
    RETURN_IF_ERROR(CheckTable(Table::kFindings, &StoreChecker::CheckFinding));
    RETURN_IF_ERROR(CheckTable(Table::kBlobs, &StoreChecker::CheckBlob));
    RETURN_IF_ERROR(
        CheckTable(Table::kPendingUploads, &StoreChecker::NotePending));
    RETURN_IF_ERROR(
        CheckTable(Table::kManifests, &StoreChecker::Accept<Manifest>));
    RETURN_IF_ERROR(
        CheckTable(Table::kAliases, &StoreChecker::Accept<AliasRecord>));
    RETURN_IF_ERROR(
        CheckTable(Table::kTokens, &StoreChecker::Accept<TokenRecord>));
    RETURN_IF_ERROR(
        CheckTable(Table::kOfferedKeys, &StoreChecker::Accept<OfferedKeys>));
    RETURN_IF_ERROR(
        CheckTable(Table::kNamingTasks, &StoreChecker::Accept<NamingTask>));
    RETURN_IF_ERROR(CheckTable(Table::kPushReceipts,
                               &StoreChecker::Accept<v1::PushBundleResponse>));
    // These hold several kinds of message, so only their checksums are tested.
    for (const Table table : {Table::kActs, Table::kDebugRules, Table::kWanted})
      RETURN_IF_ERROR(
          CheckTable(table, &StoreChecker::Accept<google::protobuf::Empty>));
    RETURN_IF_ERROR(Note("the counters", CheckCounters()));
    RETURN_IF_ERROR(Note("the chunks", CheckChunksAreOwned()));
    return report_;
  }

 private:
  // A record's key, after its table's letter.
  struct Place {
    absl::string_view name_space;
    absl::string_view rest;
  };

  // Counts damage, and passes other errors on.
  absl::Status Note(absl::string_view where, const absl::Status& status) {
    if (!absl::IsDataLoss(status) && !absl::IsNotFound(status)) return status;
    report_.set_problem_count(report_.problem_count() + 1);
    if (report_.problems_size() < kShownProblems)
      report_.add_problems(absl::StrCat(Abbreviated(where, 200), ": ",
                                        Printable(status.message())));
    return absl::OkStatus();
  }

  template <typename Record>
  absl::Status CheckTable(Table table,
                          absl::Status (StoreChecker::*check)(const Place&,
                                                              const Record&)) {
    const std::string letter = {static_cast<char>(table)};
    Record record;
    return Note(
        "the table " + letter,
        reader_.Scan(Space::kRecords, letter, "",
                     [&](absl::string_view key,
                         absl::string_view value) -> absl::StatusOr<bool> {
                       report_.set_records(report_.records() + 1);
                       const size_t end = key.find('\0');
                       absl::Status status = ParseRecord(value, record);
                       if (status.ok())
                         status = (this->*check)(
                             {key.substr(0, end), key.substr(end + 1)}, record);
                       if (!status.ok())
                         RETURN_IF_ERROR(Note(
                             absl::StrCat("the record ", letter, key), status));
                       return true;
                     }));
  }

  template <typename Record>
  absl::Status Accept(const Place& /*place*/, const Record& /*record*/) {
    return absl::OkStatus();
  }

  absl::Status CheckKey(const Place& place, const KeyRecord& record) {
    const KeyParts key = KeyParts::Decode(place.rest);
    CountEntries(place.name_space, key.producer, key.arch,
                 record.entries_size(), counted_);
    for (const EntryRecord& entry : record.entries()) {
      const auto by_arrival = [](const auto& a, const auto& b) {
        return a.sequence() < b.sequence();
      };
      RETURN_IF_ERROR(Expect(std::is_sorted(entry.offers().begin(),
                                            entry.offers().end(), by_arrival),
                             "its offers are out of order"));
    }
    RETURN_IF_ERROR(
        Expect(record.format1_entries().empty(), "it has not been migrated"));
    return absl::OkStatus();
  }

  absl::Status CheckLatest(const Place& place, const v1::BundleInfo& latest) {
    ASSIGN_OR_RETURN(const auto listed,
                     BundleTable(place.name_space, latest.name())
                         .GetInfo(reader_, latest.version()));
    return Expect(listed.has_value() && listed->digest() == latest.digest(),
                  "the latest version is not among the versions");
  }

  absl::Status CheckVersion(const Place& place, const v1::BundleInfo& version) {
    const BundleTable table(place.name_space, version.name());
    ASSIGN_OR_RETURN(const auto latest, table.GetInfo(reader_, 0));
    RETURN_IF_ERROR(
        Expect(latest.has_value() && latest->version() >= version.version(),
               "it is later than the latest version"));
    if (version.deleted_by() != 0) return absl::OkStatus();
    CountBundleVersions(place.name_space, 1, counted_);
    ASSIGN_OR_RETURN(const ActState state,
                     ActTable(place.name_space).GetState(reader_));
    RETURN_IF_ERROR(
        Expect(state.generation() != 0, "its namespace's state is missing"));
    if (version.version() == latest->version() &&
        version.revoked_by().empty()) {
      ASSIGN_OR_RETURN(const OfferedKeys keys, table.GetOfferedKeys(reader_));
      RETURN_IF_ERROR(
          Expect(!keys.digest().empty(), "the list of its keys is missing"));
    }
    ASSIGN_OR_RETURN(const Manifest manifest,
                     table.GetManifest(reader_, version.version()));
    owners_.insert(manifest.upload());
    for (const Manifest::File& file : manifest.files()) {
      RETURN_IF_ERROR(CheckText(manifest.upload(), file.text()));
      RETURN_IF_ERROR(CheckChunks<v1::ResultGroups>(manifest.upload(),
                                                    file.result_chunks()));
    }
    for (const std::string& id : manifest.trace_ids())
      RETURN_IF_ERROR(TraceTable(place.name_space).Get(reader_, id).status());
    return absl::OkStatus();
  }

  absl::Status CheckTrace(const Place& place, const TraceRecord& trace) {
    owners_.insert(trace.upload());
    // What adding it writes must all be there.
    Batch expected;
    TraceTable(place.name_space).Add({&trace, 1}, expected);
    for (const Batch::Change& change : expected.changes()) {
      if (change.action == Batch::Action::kIncrement) {
        counted_.Increment(change.key, DecodeCounter(change.value));
      } else {
        ASSIGN_OR_RETURN(const auto stored,
                         reader_.Get(change.space, change.key));
        RETURN_IF_ERROR(Expect(stored.has_value(), "an index lacks it"));
      }
    }
    RETURN_IF_ERROR(CheckText(trace.upload(), trace.text()));
    return CheckChunks<ChunkFilters>(trace.upload(), trace.filter_chunks());
  }

  absl::Status CheckListedTrace(const Place& place,
                                const v1::TraceInfo& listed) {
    ASSIGN_OR_RETURN(const TraceRecord trace,
                     TraceTable(place.name_space).Get(reader_, listed.id()));
    return Expect(trace.info().size_bytes() == listed.size_bytes() &&
                      trace.info().state() == listed.state(),
                  "it differs from its trace");
  }

  absl::Status CheckLink(const Place& place, const KernelLink& link) {
    return TraceTable(place.name_space).Get(reader_, link.trace_id()).status();
  }

  absl::Status CheckFinding(const Place& place, const EntryFinding& found) {
    return TraceTable(place.name_space)
        .Get(reader_, found.finding().trace_id())
        .status();
  }

  absl::Status CheckBlob(const Place& place, const BlobRecord& blob) {
    CountBlobs(place.name_space, 1, static_cast<int64_t>(blob.size_bytes()),
               counted_);
    const std::string key =
        absl::StrCat(TablePrefix(Table::kBlobs, place.name_space), place.rest);
    if (blob.value().size() != blob.size_bytes()) owners_.insert(key);
    ASSIGN_OR_RETURN(const BlobTable::Value value,
                     BlobTable::Read(reader_, key));
    return Expect(value.has_value() && value->size() == blob.size_bytes(),
                  "its size is wrong");
  }

  absl::Status NotePending(const Place& place,
                           const PendingUpload& /*marker*/) {
    owners_.emplace(place.rest);
    return absl::OkStatus();
  }

  absl::Status CheckText(const std::string& upload, const ChunkedText& text) {
    uint64_t bytes = 0;
    RETURN_IF_ERROR(
        ReadText(reader_, upload, text, {}, [&](absl::string_view piece) {
          bytes += piece.size();
          return absl::OkStatus();
        }));
    return Expect(bytes == text.size_bytes(), "its text has the wrong size");
  }

  template <typename Message>
  absl::Status CheckChunks(const std::string& upload,
                           absl::Span<const uint32_t> chunks) {
    Message message;
    for (const uint32_t chunk : chunks) {
      ASSIGN_OR_RETURN(const std::string bytes,
                       ReadChunk(reader_, upload, chunk));
      RETURN_IF_ERROR(ParseRecord(bytes, message));
    }
    return absl::OkStatus();
  }

  absl::Status CheckCounters() {
    std::map<std::string, int64_t> excess;
    for (const Batch::Change& change : counted_.changes())
      excess[change.key] = -DecodeCounter(change.value);
    const std::string letter = {static_cast<char>(Table::kCounters)};
    RETURN_IF_ERROR(reader_.Scan(
        Space::kCounters, letter, "",
        [&](absl::string_view key, absl::string_view value) {
          excess[absl::StrCat(letter, key)] += DecodeCounter(value);
          return true;
        }));
    for (const auto& [key, amount] : excess)
      RETURN_IF_ERROR(
          Note("the counter " + key,
               Expect(amount == 0, absl::StrCat("it is off by ", amount))));
    return absl::OkStatus();
  }

  absl::Status CheckChunksAreOwned() {
    return reader_.Scan(
        Space::kChunks, "", "",
        [&](absl::string_view key,
            absl::string_view /*frame*/) -> absl::StatusOr<bool> {
          report_.set_chunks(report_.chunks() + 1);
          const bool is_owned =
              owners_.contains(key) || owners_.contains(UploadOfChunk(key));
          RETURN_IF_ERROR(Note(absl::StrCat("the chunk ", key),
                               Expect(is_owned, "nothing refers to it")));
          return true;
        });
  }

  const Reader& reader_;
  v1::CheckReport report_;
  Batch counted_;  // What the counters should be.
  absl::flat_hash_set<std::string>
      owners_;  // Uploads, and the keys of large blobs.
};

}  // namespace

absl::StatusOr<v1::CheckReport> CheckStore(const Engine& engine) {
  return StoreChecker(*engine.NewSnapshot()).Run();
}

}  // namespace tunebank
