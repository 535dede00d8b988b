#ifndef TUNEBANK_STORAGE_TRACE_TABLE_H_
#define TUNEBANK_STORAGE_TRACE_TABLE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/key.h"
#include "storage/engine/engine.h"
#include "storage/records.h"

namespace tunebank {

// What orders a trace in an index: the newest first.
inline std::string PositionOf(const TraceRecord& trace) {
  return Descending(trace.unix_micros()) + trace.info().id();
}

// One namespace's traces, and an index of them by owner. Immutable.
// Errors are the engine's, unless stated.
class TraceTable {
 public:
  // Whose traces to list.
  class Owner {
   public:
    static Owner Anyone() { return Owner("a"); }
    static Owner OfKey(const KeyParts& canonical_key);
    static Owner OfBundle(absl::string_view name, uint32_t version);

    const std::string& encoded() const { return encoded_; }

   private:
    explicit Owner(std::string encoded) : encoded_(std::move(encoded)) {}

    std::string encoded_;
  };

  explicit TraceTable(absl::string_view name_space) : name_space_(name_space) {}

  void Add(absl::Span<const TraceRecord> traces, Batch& batch) const;

  // For a trace that was stored when it had `stored_bytes`, and has grown.
  void Update(const TraceRecord& trace, uint64_t stored_bytes,
              Batch& batch) const;

  // Leaves its chunks, which belong to its upload.
  void Delete(const TraceRecord& trace, Batch& batch) const;

  // Deletes its text, and keeps the rest.
  void Expire(TraceRecord trace, Batch& batch) const;

  // NotFound if there is no such trace, or its text has expired.
  absl::StatusOr<TraceRecord> GetWithText(const Reader& reader,
                                          absl::string_view id) const;

  // NotFound if there is no such trace.
  absl::StatusOr<TraceRecord> Get(const Reader& reader,
                                  absl::string_view id) const;

  // Newest first, and without their findings.
  absl::Status Scan(const Reader& reader, const Owner& owner,
                    absl::string_view after,
                    RecordVisitor<v1::TraceInfo> visit) const;

 private:
  void Put(const TraceRecord& trace, Batch& batch) const;
  std::vector<std::string> IndexKeys(const TraceRecord& trace) const;
  std::string RecordKey(absl::string_view id) const;
  std::string IndexPrefix(const Owner& owner) const;

  std::string name_space_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_TRACE_TABLE_H_
