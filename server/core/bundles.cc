#include "server/core/bundles.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/bundle_index.h"
#include "proto/names.h"
#include "proto/result_set.h"
#include "server/core/pager.h"
#include "server/core/results.h"
#include "storage/act_table.h"
#include "storage/bundle_table.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<std::string> Bundles::Pin(const Caller& caller,
                                         v1::BundleRef& ref) const {
  ASSIGN_OR_RETURN(const v1::BundleInfo bundle,
                   ResolveBundle(engine_, caller, ref));
  RETURN_IF_ERROR(CheckNotWithdrawn(engine_, caller, bundle));
  ref.Clear();
  ref.set_name(bundle.name());
  ref.set_version(bundle.version());
  // Any act may change what is withheld.
  ASSIGN_OR_RETURN(const ActState acts,
                   ActTable(caller.name_space).GetState(engine_));
  return absl::StrCat(caller.name_space, kSeparator,
                      FormatBundleRef(bundle.name(), bundle.version()),
                      kSeparator, acts.last_id());
}

absl::StatusOr<std::shared_ptr<const Bundles::Packed>> Bundles::Fetch(
    const Caller& caller, const v1::BundleRef& ref) {
  v1::BundleRef pinned = ref;
  ASSIGN_OR_RETURN(const std::string name, Pin(caller, pinned));
  const absl::string_view key = name;
  const KeyLocks::Claim claim(packing_, {&key, 1});
  {
    const absl::MutexLock lock(&mutex_);
    if (auto packed = last_fetched_.lock();
        packed != nullptr && last_name_ == name)
      return packed;
  }
  const auto bytes_of = [](const Packed& messages) {
    size_t bytes = 0;
    for (const auto& message : messages) bytes += message.SpaceUsedLong();
    return bytes;
  };
  ASSIGN_OR_RETURN(auto packed,
                   cache_.FindOrLoad(
                       key, [&] { return Pack(caller, pinned); }, bytes_of));
  const absl::MutexLock lock(&mutex_);
  last_name_ = name;
  last_fetched_ = packed;
  return packed;
}

absl::StatusOr<std::shared_ptr<const Bundles::Index>> Bundles::IndexOf(
    const Caller& caller, v1::BundleRef ref) {
  ASSIGN_OR_RETURN(const std::string name, Pin(caller, ref));
  const auto load = [&]() -> absl::StatusOr<Index> {
    ASSIGN_OR_RETURN(const auto packed, Fetch(caller, ref));
    std::vector<v1::IndexBlock> blocks;
    size_t bytes = 0;
    for (const v1::FetchBundleResponse& message : *packed)
      bytes += blocks.emplace_back(message.block()).SpaceUsedLong();
    ASSIGN_OR_RETURN(BundleIndex index, BundleIndex::Create(std::move(blocks)));
    bytes += 2 * sizeof(Offer) * index.size();
    return Index{std::move(index), bytes};
  };
  return indexes_.FindOrLoad(name, load,
                             [](const Index& index) { return index.bytes; });
}

absl::StatusOr<v1::LookupResponse> Bundles::Lookup(
    const Caller& caller, const v1::LookupRequest& request) {
  ASSIGN_OR_RETURN(const auto index, IndexOf(caller, request.bundle()));
  const Fallback fallback =
      request.allow_fallback() ? Fallback::kAllow : Fallback::kRefuse;
  v1::LookupResponse response;
  size_t bytes = 0;
  for (const v1::LookupRequest::Query& query : request.queries()) {
    for (const v1::Key& key : query.keys()) {
      ASSIGN_OR_RETURN(
          const Selector selector,
          Selector::Create(KeyParts::Of(key), query.environment()));
      v1::Answer& answer = *response.add_answers() =
          AnswerFrom(index->winners.Find(selector.key()),
                     selector.environment(), fallback);
      if (!IsHit(answer)) {
        // The caller will tune, and must leave these out.
        ASSIGN_OR_RETURN(const v1::Answer live,
                         ReadAnswer(engine_, caller, selector, fallback));
        *answer.mutable_revoked_configs() = live.revoked_configs();
      }
      bytes += answer.ByteSizeLong();
      RETURN_IF_ERROR(CheckLookupSize(response.answers_size(), bytes));
    }
  }
  return response;
}

absl::StatusOr<Bundles::Packed> Bundles::Pack(const Caller& caller,
                                              const v1::BundleRef& ref) const {
  ASSIGN_OR_RETURN(const BundleReader bundle,
                   BundleReader::Open(engine_, caller, ref));
  ASSIGN_OR_RETURN(
      const ResultSet results,
      bundle.ReadAllResults(BundleReader::Withheld::kMarkedFailed));
  Packed messages;
  for (v1::IndexBlock& block : PackIndex(results.rows())) {
    *messages.emplace_back().mutable_block() = std::move(block);
  }
  *messages.front().mutable_bundle() = bundle.info();
  return messages;
}

absl::Status Bundles::Pull(const Caller& caller, const v1::BundleRef& ref,
                           ReplySink<v1::PullBundleResponse> send) const {
  ASSIGN_OR_RETURN(const BundleReader bundle,
                   BundleReader::Open(engine_, caller, ref));
  const Manifest& manifest = bundle.manifest();
  v1::PullBundleResponse message;
  *message.mutable_bundle() = bundle.info();
  RETURN_IF_ERROR(send(message));

  v1::BundlePart& part = *message.mutable_part();
  const auto send_text = [&](const ChunkedText& text) {
    return ReadText(bundle.snapshot(), manifest.upload(), text, {},
                    [&](absl::string_view piece) {
                      part.set_data(piece.data(), piece.size());
                      return send(message);
                    });
  };
  for (const Manifest::File& file : manifest.files()) {
    ASSIGN_OR_RETURN(*part.mutable_file(), bundle.HeaderOf(file));
    RETURN_IF_ERROR(send(message));
    RETURN_IF_ERROR(send_text(file.text()));
    for (const uint32_t chunk : file.result_chunks()) {
      RETURN_IF_ERROR(
          bundle.ReadResults(file, chunk, *part.mutable_results()).status());
      RETURN_IF_ERROR(send(message));
    }
  }
  for (const std::string& id : manifest.trace_ids()) {
    ASSIGN_OR_RETURN(const TraceRecord trace,
                     TraceTable(caller.name_space).Get(bundle.snapshot(), id));
    if (trace.info().state() == v1::TRACE_EXPIRED) continue;
    part.set_trace(trace.info().name());
    RETURN_IF_ERROR(send(message));
    RETURN_IF_ERROR(send_text(trace.text()));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ListBundlesResponse> Bundles::List(
    const Caller& caller, const v1::ListBundlesRequest& request) const {
  ASSIGN_OR_RETURN(Pager pager, Pager::Create(request.page(), request.name()));
  v1::ListBundlesResponse response;
  const auto add = pager.Into(*response.mutable_bundles());
  if (request.name().empty()) {
    absl::Status status;
    RETURN_IF_ERROR(BundleTable::ScanLatest(
        engine_, caller.name_space, pager.after(),
        [&](absl::string_view position, v1::BundleInfo& latest) {
          if (IsStanding(latest)) return add(position, latest);
          v1::BundleRef ref;
          ref.set_name(latest.name());
          absl::StatusOr<v1::BundleInfo> standing =
              ResolveBundle(engine_, caller, ref);
          if (standing.ok()) return add(position, *standing);
          if (!absl::IsNotFound(standing.status())) status = standing.status();
          return status.ok() &&
                 (latest.deleted_by() != 0 || add(position, latest));
        }));
    RETURN_IF_ERROR(status);
  } else {
    RETURN_IF_ERROR(CheckName("bundle", request.name()));
    RETURN_IF_ERROR(BundleTable(caller.name_space, request.name())
                        .ScanVersions(engine_, pager.after(), add));
  }
  response.set_next_page_token(pager.NextToken());
  return response;
}

}  // namespace tunebank
