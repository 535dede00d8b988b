#include "server/core/staged_bundle.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {

BundleStager::BundleStager(Upload& upload, const v1::Origin& origin,
                           Secrets secrets)
    : upload_(upload), origin_(origin), secrets_(secrets) {
  staged_.manifest.set_upload(upload.id());
}

void BundleStager::CountIn(const StagedBundle& other) {
  staged_.paths.insert(other.paths.begin(), other.paths.end());
  staged_.member_digests.insert(other.member_digests.begin(),
                                other.member_digests.end());
  staged_.size_bytes += other.size_bytes;
  staged_.result_bytes += other.result_bytes;
}

absl::Status BundleStager::Add(v1::BundlePart part) {
  if (part.has_file() || part.has_trace()) return Open(std::move(part));
  if (member_.has_value() && part.has_data()) return AddData(part.data());
  if (member_.has_value() && member_->opening.has_file() &&
      part.has_results()) {
    return AddResults(std::move(*part.mutable_results()));
  }
  return BadInput("data must follow a file or a trace, and results a file");
}

absl::StatusOr<StagedBundle> BundleStager::Finish() && {
  RETURN_IF_ERROR(CloseMember());
  if (staged_.member_digests.empty())
    return BadInput("the bundle has no file or trace");
  RETURN_IF_ERROR(CheckNoFileIsAFolder());
  RETURN_IF_ERROR(upload_.Flush());
  Digest digest;
  for (const std::string& member : staged_.member_digests) digest.Add(member);
  staged_.digest = digest.Hex();
  staged_.results.Sort();
  return std::move(staged_);
}

absl::Status BundleStager::Open(v1::BundlePart opening) {
  RETURN_IF_ERROR(CloseMember());
  if (staged_.member_digests.size() >= limits::kBundleMembers) {
    return BadInput("a bundle may hold ", limits::kBundleMembers,
                    " files and traces at most");
  }
  opening.DiscardUnknownFields();
  if (opening.has_file()) {
    const std::string& path = opening.file().path();
    RETURN_IF_ERROR(CheckRelativePath(path));
    RETURN_IF_ERROR(At(path, CheckName("format", opening.file().format())));
    if (!staged_.paths.insert(path).second) {
      return BadInput(path, " is in the bundle twice");
    }
    member_.emplace(Member{std::move(opening), TextWriter(upload_)});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(v1::TraceInfo info, NewTraceInfo(opening.trace(), origin_));
  member_.emplace(Member{.opening = std::move(opening),
                         .trace = std::make_unique<TraceWriter>(
                             upload_, std::move(info), secrets_,
                             std::vector(kernels_.begin(), kernels_.end()))});
  return absl::OkStatus();
}

absl::Status BundleStager::AddData(absl::string_view data) {
  staged_.size_bytes += data.size();
  if (staged_.size_bytes > limits::kUploadBytes) {
    return BadInput("the bundle is past the limit of ",
                    FormatBytes(limits::kUploadBytes));
  }
  if (member_->trace != nullptr) return member_->trace->Append(data);
  member_->data_digest.Add(data);
  return member_->text->Append(data);
}

absl::Status BundleStager::AddResults(v1::ResultGroups results) {
  const std::string bytes = results.SerializeAsString();
  staged_.result_bytes += bytes.size();
  for (const v1::ResultGroup& group : results.groups()) {
    // Each row will be stored with these.
    staged_.result_bytes +=
        (group.kernel().size() + group.environment().ByteSizeLong()) *
        group.rows_size();
    const absl::string_view kernel = absl::StripAsciiWhitespace(group.kernel());
    if (kernels_.size() < limits::kLinkedKernels && !kernel.empty())
      kernels_.emplace(kernel);
  }
  if (staged_.result_bytes > limits::kBundleResultBytes) {
    return BadInput("the bundle's results are past the limit of ",
                    FormatBytes(limits::kBundleResultBytes));
  }
  RETURN_IF_ERROR(
      staged_.results.Add(std::move(results), member_->opening.file().path()));
  member_->results_digest.Add(bytes);
  ASSIGN_OR_RETURN(member_->result_chunks.emplace_back(),
                   upload_.AddChunk(bytes));
  return absl::OkStatus();
}

absl::Status BundleStager::CloseMember() {
  if (!member_.has_value()) return absl::OkStatus();
  Member member = *std::exchange(member_, std::nullopt);
  const std::string other_digests =
      member.results_digest.Hex() + member.opening.SerializeAsString();
  if (member.trace != nullptr) {
    ASSIGN_OR_RETURN(WrittenTrace trace, std::move(*member.trace).Finish());
    staged_.member_digests.insert(trace.digest + other_digests);
    staged_.manifest.add_trace_ids(trace.record.info().id());
    staged_.traces.push_back(std::move(trace));
    return absl::OkStatus();
  }
  staged_.member_digests.insert(member.data_digest.Hex() + other_digests);
  ASSIGN_OR_RETURN(ChunkedText text, std::move(*member.text).Finish());
  Manifest::File& file = *staged_.manifest.add_files();
  *file.mutable_header() = member.opening.file();
  *file.mutable_text() = std::move(text);
  file.mutable_result_chunks()->Add(member.result_chunks.begin(),
                                    member.result_chunks.end());
  return absl::OkStatus();
}

// Such a bundle could never be pulled.
absl::Status BundleStager::CheckNoFileIsAFolder() const {
  for (const std::string& path : staged_.paths) {
    const auto inside = staged_.paths.lower_bound(path + "/");
    if (inside != staged_.paths.end() &&
        absl::StartsWith(*inside, path + "/")) {
      return BadInput(path, " is both a file and a folder");
    }
  }
  return absl::OkStatus();
}

}  // namespace tunebank
