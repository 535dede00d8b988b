#include "server/core/bundles.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/bundle_index.h"
#include "proto/names.h"
#include "proto/result_set.h"
#include "server/core/pager.h"
#include "storage/bundle_table.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/text.h"

namespace tunebank {
namespace {

absl::Status ReadResults(const Reader& reader, const Manifest& manifest,
                         uint32_t chunk, v1::ResultGroups& results) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadChunk(reader, manifest.upload(), chunk));
  return ParseRecord(bytes, results);
}

}  // namespace

absl::StatusOr<v1::BundleInfo> ResolveBundle(const Reader& reader,
                                             const Caller& caller,
                                             const v1::BundleRef& ref) {
  RETURN_IF_ERROR(CheckName("bundle", ref.name()));
  const BundleTable table(caller.name_space, ref.name());
  ASSIGN_OR_RETURN(std::optional<v1::BundleInfo> bundle,
                   table.GetInfo(reader, ref.version()));
  if (bundle.has_value()) return *std::move(bundle);
  ASSIGN_OR_RETURN(bundle, table.GetInfo(reader, 0));
  return absl::NotFoundError(absl::StrCat(
      "there is no bundle ", Quoted(FormatBundleRef(ref.name(), ref.version())),
      bundle.has_value()
          ? absl::StrCat("; its latest version is ", bundle->version())
          : absl::StrCat(" in the namespace ", Quoted(caller.name_space))));
}

absl::StatusOr<std::shared_ptr<const Bundles::Packed>> Bundles::Fetch(
    const Caller& caller, const v1::BundleRef& ref) {
  ASSIGN_OR_RETURN(const v1::BundleInfo bundle,
                   ResolveBundle(engine_, caller, ref));
  const std::string name =
      absl::StrCat(caller.name_space, kSeparator,
                   FormatBundleRef(bundle.name(), bundle.version()));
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
                       key, [&] { return Pack(caller, bundle); }, bytes_of));
  const absl::MutexLock lock(&mutex_);
  last_name_ = name;
  last_fetched_ = packed;
  return packed;
}

absl::StatusOr<Bundles::Packed> Bundles::Pack(
    const Caller& caller, const v1::BundleInfo& bundle) const {
  ASSIGN_OR_RETURN(const Manifest manifest,
                   BundleTable(caller.name_space, bundle.name())
                       .GetManifest(engine_, bundle.version()));
  ResultSet results;
  for (const Manifest::File& file : manifest.files()) {
    for (const uint32_t chunk : file.result_chunks()) {
      v1::ResultGroups groups;
      RETURN_IF_ERROR(ReadResults(engine_, manifest, chunk, groups));
      RETURN_IF_ERROR(results.Add(std::move(groups), file.header().path()));
    }
  }
  results.Sort();
  Packed messages;
  for (v1::IndexBlock& block : PackIndex(results.rows())) {
    *messages.emplace_back().mutable_block() = std::move(block);
  }
  *messages.front().mutable_bundle() = bundle;
  return messages;
}

absl::Status Bundles::Pull(const Caller& caller, const v1::BundleRef& ref,
                           ReplySink<v1::PullBundleResponse> send) const {
  v1::PullBundleResponse message;
  ASSIGN_OR_RETURN(*message.mutable_bundle(),
                   ResolveBundle(engine_, caller, ref));
  ASSIGN_OR_RETURN(const Manifest manifest,
                   BundleTable(caller.name_space, ref.name())
                       .GetManifest(engine_, message.bundle().version()));
  RETURN_IF_ERROR(send(message));

  v1::BundlePart& part = *message.mutable_part();
  const auto send_text = [&](const ChunkedText& text) {
    return ReadText(engine_, manifest.upload(), text, {},
                    [&](absl::string_view piece) {
                      part.set_data(piece.data(), piece.size());
                      return send(message);
                    });
  };
  for (const Manifest::File& file : manifest.files()) {
    *part.mutable_file() = file.header();
    RETURN_IF_ERROR(send(message));
    RETURN_IF_ERROR(send_text(file.text()));
    for (const uint32_t chunk : file.result_chunks()) {
      RETURN_IF_ERROR(
          ReadResults(engine_, manifest, chunk, *part.mutable_results()));
      RETURN_IF_ERROR(send(message));
    }
  }
  for (const std::string& id : manifest.trace_ids()) {
    ASSIGN_OR_RETURN(const TraceRecord trace,
                     TraceTable(caller.name_space).Get(engine_, id));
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
    RETURN_IF_ERROR(BundleTable::ScanLatest(engine_, caller.name_space,
                                            pager.after(), add));
  } else {
    RETURN_IF_ERROR(CheckName("bundle", request.name()));
    RETURN_IF_ERROR(BundleTable(caller.name_space, request.name())
                        .ScanVersions(engine_, pager.after(), add));
  }
  response.set_next_page_token(pager.NextToken());
  return response;
}

}  // namespace tunebank
