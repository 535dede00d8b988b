#ifndef TUNEBANK_STORAGE_LINK_TABLE_H_
#define TUNEBANK_STORAGE_LINK_TABLE_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/key.h"
#include "storage/engine/engine.h"
#include "storage/records.h"

namespace tunebank {

// Stands for an entry in a KernelLink.
uint64_t EntryHash(absl::string_view encoded_key,
                   absl::string_view environment_id);

// What one namespace's traces say about its entries: where they name a kernel,
// and what they found. Immutable. Errors are the engine's.
class LinkTable {
 public:
  explicit LinkTable(absl::string_view name_space) : name_space_(name_space) {}

  // For the keys with the producer, kernel and arch of `key`.
  void AddLink(const KeyParts& key, const TraceRecord& trace,
               const KernelLink& link, Batch& batch) const;

  // Newest first.
  absl::Status ScanLinks(const Reader& reader, const KeyParts& key,
                         RecordVisitor<KernelLink> visit) const;

  // Takes the place of the entry's earlier finding of that kind.
  void SetFinding(absl::string_view encoded_key, const EntryFinding& finding,
                  Batch& batch) const;

  // Forgets the links to these traces, and the findings from them.
  absl::Status Forget(const Reader& reader,
                      const std::set<std::string>& trace_ids,
                      Batch& batch) const;

  // In the order of EntryTable::Scan, whose arguments these are.
  using FindingVisitor = absl::FunctionRef<absl::StatusOr<bool>(
      absl::string_view position, const KeyParts& key,
      const EntryFinding& finding)>;
  absl::Status ScanFindings(const Reader& reader, v1::FindingKind kind,
                            absl::string_view prefix, absl::string_view after,
                            FindingVisitor visit) const;

 private:
  std::string LinkPrefix(const KeyParts& key) const;
  std::string FindingPrefix(v1::FindingKind kind) const;

  std::string name_space_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_LINK_TABLE_H_
