#include "server/core/push.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "server/core/bundle_reader.h"
#include "server/core/staged_bundle.h"
#include "server/core/trace_links.h"
#include "server/core/version_change.h"
#include "storage/bundle_table.h"
#include "storage/trace_table.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

using Header = v1::PushBundleRequest::Header;
using Kind = VersionChange::Effect::Kind;

constexpr uint64_t kHarmlessRemovals = 100;
// A push is compared with the withdrawn ones among so many versions.
constexpr size_t kRecentVersions = 8;

absl::Status CheckHeader(const Header& header) {
  RETURN_IF_ERROR(CheckName("bundle", header.name()));
  if (header.labels_size() > limits::kFacts) {
    return BadInput("a bundle may have ", limits::kFacts, " labels at most");
  }
  for (const auto& [name, value] : header.labels())
    RETURN_IF_ERROR(CheckLabel(name, value));
  return absl::OkStatus();
}

absl::StatusOr<StagedBundle> ReceiveParts(
    MessageSource<v1::PushBundleRequest> next, BundleStager stager) {
  for (v1::PushBundleRequest request; next(request);) {
    if (request.commit()) return std::move(stager).Finish();
    if (!request.has_part()) return BadInput("expected a part or the commit");
    RETURN_IF_ERROR(stager.Add(std::move(*request.mutable_part())));
  }
  return EndedBeforeCommit();
}

// Copies into `upload` the files of a version that `pushed` does not replace.
absl::StatusOr<StagedBundle> CarryOver(const BundleReader& version,
                                       const StagedBundle& pushed,
                                       Upload& upload) {
  const Manifest& manifest = version.manifest();
  BundleStager stager(upload, manifest.origin(), Secrets::kMask);
  stager.CountIn(pushed);
  std::vector<const v1::Origin*> origins;
  v1::BundlePart part;
  for (const Manifest::File& file : manifest.files()) {
    if (pushed.paths.contains(file.header().path())) continue;
    origins.push_back(&OriginOf(file, manifest));
    *part.mutable_file() = file.header();
    RETURN_IF_ERROR(stager.Add(part));
    RETURN_IF_ERROR(ReadText(version.snapshot(), manifest.upload(), file.text(),
                             {}, [&](absl::string_view piece) {
                               part.set_data(piece.data(), piece.size());
                               return stager.Add(part);
                             }));
    for (const uint32_t chunk : file.result_chunks()) {
      RETURN_IF_ERROR(
          version.ReadResults(file, chunk, *part.mutable_results()).status());
      RETURN_IF_ERROR(stager.Add(part));
    }
  }
  ASSIGN_OR_RETURN(StagedBundle carried, std::move(stager).Finish());
  auto origin = origins.begin();
  for (Manifest::File& file : *carried.manifest.mutable_files())
    *file.mutable_origin() = **origin++;
  if (carried.results.rows().size() + pushed.results.rows().size() >
      limits::kBundleRows)
    return BadInput("a bundle may hold ", limits::kBundleRows, " rows at most");
  return carried;
}

absl::Status CheckNeverWithdrawn(const std::vector<v1::BundleInfo>& versions,
                                 const std::string& digest) {
  for (const v1::BundleInfo& each : versions) {
    if (each.digest() != digest || each.revoked_by().empty()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "that is the content of ", FormatBundleRef(each.name(), each.version()),
        ", which was withdrawn; to allow it again, run `tunebank undo ",
        each.revoked_by(0), "`"));
  }
  return absl::OkStatus();
}

// The places, among the entries of `rows`, of those whose result `other` has.
std::vector<size_t> SharedResults(ResultRows rows, ResultRows other) {
  const auto entry_of = [](const ResultRow& row) {
    return std::tie(row.key, row.environment->id());
  };
  std::vector<size_t> shared;
  for (size_t place = 0; !rows.empty(); ++place) {
    const ResultRow& own = TakeEntry(rows).front();
    while (!other.empty() && entry_of(other.front()) < entry_of(own))
      TakeEntry(other);
    if (!other.empty() && entry_of(other.front()) == entry_of(own) &&
        SameResult(*other.front().measurement, *own.measurement))
      shared.push_back(place);
  }
  return shared;
}

// A bundle that has been received.
struct Push {
  const Caller& caller;
  const Header& header;
  const v1::Origin& origin;
  Upload& upload;
  StagedBundle& staged;
  v1::PushBundleResponse& response;
};

// Makes a push the current version.
class PushCommit : public Step {
 public:
  explicit PushCommit(const Push& push)
      : push_(push), table_(push.caller.name_space, push.header.name()) {}

  absl::Status Plan(const Engine& engine, EntryTable& entries,
                    uint64_t last_act) {
    ASSIGN_OR_RETURN(const std::vector<v1::BundleInfo> versions,
                     VersionsOf(engine, push_.caller, push_.header.name()));
    const uint32_t latest = versions.empty() ? 0 : versions.front().version();
    if (push_.header.has_follows_version() &&
        push_.header.follows_version() != latest)
      return absl::AbortedError(absl::StrCat("the latest version is ", latest));
    const v1::BundleInfo* current = CurrentOf(versions);
    RETURN_IF_ERROR(Assemble(engine, current));

    is_new_ = current == nullptr || current->digest() != info_.digest() ||
              current->priority() != info_.priority();
    if (current == nullptr || current->digest() != info_.digest())
      RETURN_IF_ERROR(CheckNeverWithdrawn(versions, info_.digest()));
    if (is_new_) {
      info_.set_version(latest + 1);
      v1::Origin& origin = *manifest_.mutable_origin() = push_.origin;
      origin.set_bundle(info_.name());
      origin.set_bundle_version(info_.version());
      origin.set_last_act(last_act);
      RETURN_IF_ERROR(CompareWithWithdrawn(engine, versions));
    } else {
      info_ = *current;
      ASSIGN_OR_RETURN(manifest_, table_.GetManifest(engine, info_.version()));
    }
    ASSIGN_OR_RETURN(
        change_,
        VersionChange::ForPush(engine, push_.caller, info_, manifest_, rows_,
                               Replaces() ? &push_.staged.manifest : nullptr));
    update_.emplace(entries, push_.caller.name_space, change_->keys());
    return absl::OkStatus();
  }

  std::vector<absl::string_view> Guarded() const override {
    std::vector<absl::string_view> keys = update_->guarded();
    keys.push_back(push_.upload.guarded());
    return keys;
  }

  absl::Status Decide(const Reader& reader, Batch& batch) override {
    RETURN_IF_ERROR(update_->Apply(
        reader,
        [&](size_t index, KeyRecord& record, const Resolver& resolve) {
          return change_->Apply(index, resolve, record) != 0;
        },
        batch));
    change_->Finish(batch);
    Report();
    RETURN_IF_ERROR(CheckRemovals());
    if (!push_.origin.id().empty())
      table_.AddReceipt(push_.origin.id(), push_.response, batch);
    if (!is_new_ && !Replaces()) return absl::OkStatus();
    manifest_.set_arrivals(change_->PackArrivals());
    if (is_new_) return AddVersion(reader, batch);
    table_.PutManifest(info_.version(), manifest_, batch);
    return absl::OkStatus();
  }

 private:
  bool Replaces() const { return push_.origin.mode() == v1::MODE_REPLACE; }

  // Puts the version's content together, and describes it.
  absl::Status Assemble(const Engine& engine, const v1::BundleInfo* current) {
    const Header& header = push_.header;
    const StagedBundle* whole = &push_.staged;
    manifest_ = whole->manifest;
    rows_ = whole->results.rows();
    if (header.merge() && current != nullptr) {
      ASSIGN_OR_RETURN(
          const BundleReader base,
          BundleReader::OpenAsPushed(engine, push_.caller, *current));
      ASSIGN_OR_RETURN(carried_, CarryOver(base, push_.staged, push_.upload));
      manifest_.mutable_files()->MergeFrom(carried_.manifest.files());
      rows_ = merged_rows_ = MergeRows(rows_, carried_.results.rows());
      whole = &carried_;
    }
    info_.set_name(header.name());
    info_.set_writer(push_.origin.writer());
    info_.set_unix_seconds(push_.origin.unix_seconds());
    *info_.mutable_labels() = header.labels();
    info_.set_file_count(manifest_.files_size());
    info_.set_trace_count(manifest_.trace_ids_size());
    info_.set_size_bytes(whole->size_bytes);
    info_.set_digest(whole->digest);
    info_.set_priority(header.has_priority() || current == nullptr
                           ? header.priority()
                           : current->priority());
    return absl::OkStatus();
  }

  absl::Status CompareWithWithdrawn(const Engine& engine,
                                    absl::Span<const v1::BundleInfo> versions) {
    for (const v1::BundleInfo& each : versions.subspan(0, kRecentVersions)) {
      if (each.revoked_by().empty() || each.deleted_by() != 0) continue;
      ASSIGN_OR_RETURN(const BundleReader withdrawn,
                       BundleReader::OpenAsPushed(engine, push_.caller, each));
      ASSIGN_OR_RETURN(const ResultSet results, withdrawn.ReadAllResults());
      in_withdrawn_[each.version()] = SharedResults(rows_, results.rows());
    }
    return absl::OkStatus();
  }

  void Report() {
    v1::PushBundleResponse& response = push_.response = {};
    *response.mutable_counts() = change_->Count();
    if (is_new_) *info_.mutable_counts() = response.counts();
    *response.mutable_bundle() = info_;
    response.set_new_version(is_new_);
    for (const VersionChange::Effect& effect : change_->effects()) {
      if (!effect.outranked_by.empty())
        ++(*response.mutable_outranked_by())[effect.outranked_by];
    }
    for (const auto& [version, places] : in_withdrawn_) {
      for (const size_t place : places) {
        if (change_->effects()[place].kind != Kind::kRepeated)
          ++(*response.mutable_brought_back())[version];
      }
    }
  }

  absl::Status CheckRemovals() const {
    const uint64_t removed = push_.response.counts().removed();
    const uint64_t kept = std::count_if(
        change_->effects().begin(), change_->effects().end(),
        [](const auto& effect) { return effect.kind != Kind::kAdded; });
    if (push_.header.allow_removals() || removed <= kHarmlessRemovals ||
        removed <= kept)
      return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "that would remove ", removed, " of the ", removed + kept,
        " results of ", info_.name(),
        "; pass --allow-removals if that is meant, or ",
        push_.header.merge()
            ? "rename the files, which replace those of the same paths"
            : "--merge to keep the current version's other files"));
  }

  absl::Status AddVersion(const Reader& reader, Batch& batch) {
    const std::string& name_space = push_.caller.name_space;
    for (WrittenTrace& trace : push_.staged.traces) {
      trace.record.mutable_info()->set_bundle(info_.name());
      trace.record.mutable_info()->set_bundle_version(info_.version());
    }
    LinkBundleTraces(name_space, push_.staged.results.rows(),
                     push_.staged.traces, batch);
    std::vector<TraceRecord> traces;
    for (const WrittenTrace& trace : push_.staged.traces) {
      traces.push_back(trace.record);
      AddNamingTask(name_space, trace, batch);
    }
    TraceTable(name_space).Add(traces, batch);
    table_.AddVersion(info_, manifest_, batch);
    return push_.upload.Claim(reader, batch);
  }

  const Push& push_;
  const BundleTable table_;
  StagedBundle carried_;
  std::vector<ResultRow> merged_rows_;
  ResultRows rows_;
  Manifest manifest_;
  v1::BundleInfo info_;
  bool is_new_ = false;
  std::map<uint32_t, std::vector<size_t>> in_withdrawn_;  // SharedResults.
  std::unique_ptr<VersionChange> change_;
  std::optional<EntryTable::Update> update_;
};

}  // namespace

absl::StatusOr<v1::PushBundleResponse> PushBundle(
    Engine& engine, Sequencer& sequencer, EntryTable& entries, Aliases& aliases,
    const Caller& caller, MessageSource<v1::PushBundleRequest> next) {
  RETURN_IF_ERROR(caller.CheckMayStore());
  v1::PushBundleRequest first;
  if (!next(first) || !first.has_header()) {
    return BadInput("an upload starts with its header");
  }
  const Header& header = first.header();
  RETURN_IF_ERROR(CheckHeader(header));
  ASSIGN_OR_RETURN(const v1::Origin origin,
                   MakeOrigin(caller, header.options()));
  Upload upload(engine);
  ASSIGN_OR_RETURN(
      StagedBundle staged,
      ReceiveParts(next, BundleStager(upload, origin,
                                      header.keep_secrets() ? Secrets::kKeep
                                                            : Secrets::kMask)));

  v1::PushBundleResponse response;
  const Push push = {caller, header, origin, upload, staged, response};
  RETURN_IF_ERROR(sequencer.Commit(
      caller.name_space, header.dry_run(),
      [&](ActState& state) -> absl::StatusOr<std::unique_ptr<Step>> {
        ASSIGN_OR_RETURN(const auto receipt,
                         BundleTable(caller.name_space, header.name())
                             .GetReceipt(engine, origin.id()));
        if (receipt.has_value()) {
          response = *receipt;
          return nullptr;
        }
        auto commit = std::make_unique<PushCommit>(push);
        RETURN_IF_ERROR(commit->Plan(engine, entries, state.last_id()));
        return commit;
      }));
  // The version is stored. If this fails, the server's janitor does it.
  if (!header.dry_run() && !staged.traces.empty())
    NameStockResults(engine, aliases, caller.name_space).IgnoreError();
  return response;
}

}  // namespace tunebank
