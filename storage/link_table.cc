#include "storage/link_table.h"

#include "absl/strings/str_cat.h"
#include "proto/environment.h"
#include "storage/trace_table.h"
#include "util/hash.h"

namespace tunebank {

uint64_t EntryHash(absl::string_view encoded_key,
                   absl::string_view environment_id) {
  return StableHash(absl::StrCat(encoded_key, kSeparator, environment_id));
}

void LinkTable::AddLink(const KeyParts& key, const TraceRecord& trace,
                        const KernelLink& link, Batch& batch) const {
  batch.Put(Space::kRecords, LinkPrefix(key) + PositionOf(trace),
            link.SerializeAsString());
}

absl::Status LinkTable::ScanLinks(const Reader& reader, const KeyParts& key,
                                  RecordVisitor<KernelLink> visit) const {
  return ScanRecords(reader, LinkPrefix(key), "", visit);
}

void LinkTable::SetFinding(absl::string_view encoded_key,
                           const EntryFinding& finding, Batch& batch) const {
  batch.Put(
      Space::kRecords,
      absl::StrCat(FindingPrefix(finding.finding().kind()), encoded_key,
                   kSeparator,
                   Ascending(StableHash(EnvironmentId(finding.environment())))),
      finding.SerializeAsString());
}

absl::Status LinkTable::ScanFindings(const Reader& reader, v1::FindingKind kind,
                                     absl::string_view prefix,
                                     absl::string_view after,
                                     FindingVisitor visit) const {
  EntryFinding finding;
  return reader.Scan(
      Space::kRecords, absl::StrCat(FindingPrefix(kind), prefix), after,
      [&](absl::string_view position,
          absl::string_view value) -> absl::StatusOr<bool> {
        RETURN_IF_ERROR(ParseRecord(value, finding));
        std::string key = absl::StrCat(prefix, position);
        key.resize(key.size() - kSeparator.size() - sizeof(uint64_t));
        return visit(position, KeyParts::Decode(key), finding);
      });
}

absl::Status LinkTable::Forget(const Reader& reader,
                               const std::set<std::string>& trace_ids,
                               Batch& batch) const {
  if (trace_ids.empty()) return absl::OkStatus();
  const std::string links = TablePrefix(Table::kKernelLinks, name_space_);
  RETURN_IF_ERROR(ScanRecords<KernelLink>(
      reader, links, "",
      [&](absl::string_view position, const KernelLink& link) {
        if (trace_ids.contains(link.trace_id()))
          batch.Delete(Space::kRecords, absl::StrCat(links, position));
        return true;
      }));
  const std::string findings = TablePrefix(Table::kFindings, name_space_);
  return ScanRecords<EntryFinding>(
      reader, findings, "",
      [&](absl::string_view position, const EntryFinding& found) {
        if (trace_ids.contains(found.finding().trace_id()))
          batch.Delete(Space::kRecords, absl::StrCat(findings, position));
        return true;
      });
}

std::string LinkTable::LinkPrefix(const KeyParts& key) const {
  return absl::StrCat(TablePrefix(Table::kKernelLinks, name_space_),
                      key.producer, kSeparator, key.kernel, kSeparator,
                      key.arch, kSeparator);
}

std::string LinkTable::FindingPrefix(v1::FindingKind kind) const {
  return absl::StrCat(TablePrefix(Table::kFindings, name_space_), kind,
                      kSeparator);
}

}  // namespace tunebank
