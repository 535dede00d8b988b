#include "server/core/push.h"

#include <optional>
#include <utility>
#include <vector>

#include "proto/limits.h"
#include "proto/names.h"
#include "server/core/staged_bundle.h"
#include "server/core/trace_links.h"
#include "server/core/winner.h"
#include "storage/bundle_table.h"
#include "storage/trace_table.h"
#include "util/errors.h"
#include "util/text.h"

namespace tunebank {
namespace {

using Header = v1::PushBundleRequest::Header;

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

void Tally(v1::Verdict verdict, v1::Counts& counts) {
  counts.set_read(counts.read() + 1);
  switch (verdict) {
    case v1::VERDICT_ADDED:
      return counts.set_added(counts.added() + 1);
    case v1::VERDICT_REPLACED:
      return counts.set_replaced(counts.replaced() + 1);
    case v1::VERDICT_UNCHANGED:
      return counts.set_unchanged(counts.unchanged() + 1);
    case v1::VERDICT_OUTRANKED:
      return counts.set_outranked(counts.outranked() + 1);
    default:
      return counts.set_rejected(counts.rejected() + 1);
  }
}

// Sorted rows lie all over memory, so each would otherwise be waited for.
void PrefetchAfter(size_t place, ResultRows rows) {
  constexpr size_t kAhead = 4;
  if (place + 2 * kAhead >= rows.size()) return;
  const char* later =
      reinterpret_cast<const char*>(rows[place + 2 * kAhead].measurement);
  __builtin_prefetch(later);
  __builtin_prefetch(later + sizeof(v1::Measurement) - 1);
  const v1::Measurement& sooner = *rows[place + kAhead].measurement;
  __builtin_prefetch(&sooner.config());
  __builtin_prefetch(&sooner.notes());
  __builtin_prefetch(rows[place + kAhead / 2].measurement->config().data());
  __builtin_prefetch(rows[place + kAhead / 2].measurement->notes().data());
}

// The transaction that makes a staged bundle visible.
class BundleCommit {
 public:
  BundleCommit(EntryTable& entries, const Caller& caller, const Header& header,
               const v1::Origin& origin, const Upload& upload,
               StagedBundle& staged)
      : header_(header),
        origin_(origin),
        upload_(upload),
        staged_(staged),
        bundles_(caller.name_space, header.name()),
        name_space_(caller.name_space) {
    std::vector<absl::string_view> keys;
    for (ResultRows rows = staged.results.rows(); !rows.empty();) {
      keys.push_back(rows.front().key);
      rows_by_key_.push_back(TakeKey(rows));
    }
    update_.emplace(entries, caller.name_space, keys);
  }

  absl::StatusOr<v1::PushBundleResponse> Run(Engine& engine) {
    if (header_.dry_run()) {
      Batch discarded;
      return Decide(*engine.NewSnapshot(), discarded);
    }
    v1::PushBundleResponse response;
    RETURN_IF_ERROR(
        engine.Transact(Guarded(), [&](const Reader& reader, Batch& batch) {
          ASSIGN_OR_RETURN(response, Decide(reader, batch));
          return absl::OkStatus();
        }));
    return response;
  }

 private:
  std::vector<absl::string_view> Guarded() const {
    std::vector<absl::string_view> keys = update_->guarded();
    keys.push_back(bundles_.guarded());
    keys.push_back(upload_.guarded());
    return keys;
  }

  absl::StatusOr<v1::PushBundleResponse> Decide(const Reader& reader,
                                                Batch& batch) {
    ASSIGN_OR_RETURN(const auto receipt,
                     bundles_.GetReceipt(reader, origin_.id()));
    if (receipt.has_value()) return *receipt;
    ASSIGN_OR_RETURN(const auto latest, bundles_.GetInfo(reader, 0));

    const uint32_t latest_version = latest.has_value() ? latest->version() : 0;
    if (header_.has_follows_version() &&
        header_.follows_version() != latest_version) {
      return absl::AbortedError(
          absl::StrCat("the latest version is ", latest_version));
    }

    v1::PushBundleResponse response;
    response.set_new_version(!latest.has_value() ||
                             latest->digest() != staged_.digest ||
                             latest->deleted_by() != 0);
    const uint32_t version = latest_version + (response.new_version() ? 1 : 0);
    // Known content contends too: its mode may be "replace" this time.
    ASSIGN_OR_RETURN(*response.mutable_counts(),
                     SubmitRows(reader, version, batch));
    if (response.new_version()) {
      *response.mutable_bundle() = NewVersionInfo(version, response.counts());
      RETURN_IF_ERROR(AddVersion(reader, response.bundle(), batch));
    } else {
      *response.mutable_bundle() = *latest;
    }
    if (!origin_.id().empty())
      bundles_.AddReceipt(origin_.id(), response, batch);
    return response;
  }

  absl::StatusOr<v1::Counts> SubmitRows(const Reader& reader, uint32_t version,
                                        Batch& batch) const {
    v1::Origin origin = origin_;
    origin.set_bundle(header_.name());
    origin.set_bundle_version(version);
    const ResultRows all = staged_.results.rows();
    std::vector<v1::Verdict> verdicts(all.size());
    const auto submit_key = [&](size_t index, KeyRecord& record) {
      const ptrdiff_t place = rows_by_key_[index].data() - all.data();
      PrefetchAfter(place, all);
      bool changed = false;
      auto next_verdict = verdicts.begin() + place;
      for (ResultRows rows = rows_by_key_[index]; !rows.empty();) {
        EntryRecord& entry = FindOrAddEntry(record, *rows.front().environment);
        changed |=
            Submit(TakeEntry(rows), origin, record.version(), entry,
                   [&](v1::Verdict verdict) { *next_verdict++ = verdict; });
      }
      return changed;
    };
    RETURN_IF_ERROR(update_->Apply(reader, submit_key, batch));
    v1::Counts counts;
    for (const v1::Verdict verdict : verdicts) Tally(verdict, counts);
    return counts;
  }

  v1::BundleInfo NewVersionInfo(uint32_t version,
                                const v1::Counts& counts) const {
    v1::BundleInfo info;
    info.set_name(header_.name());
    info.set_version(version);
    info.set_writer(origin_.writer());
    info.set_unix_seconds(origin_.unix_seconds());
    *info.mutable_labels() = header_.labels();
    *info.mutable_counts() = counts;
    info.set_file_count(staged_.manifest.files_size());
    info.set_trace_count(staged_.traces.size());
    info.set_size_bytes(staged_.size_bytes);
    info.set_digest(staged_.digest);
    return info;
  }

  absl::Status AddVersion(const Reader& reader, const v1::BundleInfo& info,
                          Batch& batch) {
    std::vector<TraceRecord> traces;
    for (WrittenTrace& trace : staged_.traces) {
      trace.record.mutable_info()->set_bundle(info.name());
      trace.record.mutable_info()->set_bundle_version(info.version());
    }
    LinkBundleTraces(name_space_, staged_.results.rows(), staged_.traces,
                     batch);
    for (const WrittenTrace& trace : staged_.traces)
      traces.push_back(trace.record);
    TraceTable(name_space_).Add(traces, batch);
    bundles_.AddVersion(info, staged_.manifest, batch);
    return upload_.Claim(reader, batch);
  }

  const Header& header_;
  const v1::Origin& origin_;
  const Upload& upload_;
  StagedBundle& staged_;
  const BundleTable bundles_;
  const std::string& name_space_;
  std::vector<ResultRows> rows_by_key_;
  std::optional<EntryTable::Update> update_;
};

}  // namespace

absl::StatusOr<v1::PushBundleResponse> PushBundle(
    Engine& engine, EntryTable& entries, Aliases& aliases, const Caller& caller,
    MessageSource<v1::PushBundleRequest> next) {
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

  ASSIGN_OR_RETURN(const v1::PushBundleResponse response,
                   BundleCommit(entries, caller, header, origin, upload, staged)
                       .Run(engine));
  for (const WrittenTrace& trace : staged.traces) {
    // Only then does the trace have its bundle, and a record.
    if (!header.dry_run() && !trace.record.info().bundle().empty()) {
      RETURN_IF_ERROR(NameStockResults(engine, aliases, caller, trace));
    }
  }
  return response;
}

}  // namespace tunebank
