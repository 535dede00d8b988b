#ifndef TUNEBANK_SERVER_CORE_TRACES_H_
#define TUNEBANK_SERVER_CORE_TRACES_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/selector.h"
#include "server/core/auth.h"
#include "storage/chunked_text.h"
#include "storage/entry_table.h"
#include "storage/upload.h"
#include "tunebank/v1/service.pb.h"
#include "util/files.h"

namespace tunebank {

// Yields the messages of an upload one by one, and false after the last.
template <typename Message>
using MessageSource = absl::FunctionRef<bool(Message&)>;

// The error for an upload whose source ran dry before its commit.
absl::Status EndedBeforeCommit();

// The record of a trace that was written into `upload`, with no owner yet.
// InvalidArgument for a bad name.
absl::StatusOr<TraceRecord> MakeTraceRecord(absl::string_view name,
                                            const v1::Origin& origin,
                                            const Upload& upload,
                                            ChunkedText text);

// Stores and reads debug traces. Thread-safe. service.proto documents the
// requests and their errors.
class Traces {
 public:
  // Both must outlive this.
  Traces(Engine& engine, EntryTable& entries)
      : engine_(engine), entries_(entries) {}

  absl::StatusOr<v1::TraceInfo> Add(const Caller& caller,
                                    MessageSource<v1::AddTraceRequest> next);

  absl::StatusOr<v1::TraceInfo> GetInfo(const Caller& caller,
                                        absl::string_view id) const;

  absl::Status Read(const Caller& caller, const v1::ReadTraceRequest& request,
                    ByteSink sink) const;

  absl::StatusOr<v1::ListTracesResponse> List(
      const Caller& caller, const v1::ListTracesRequest& request) const;

 private:
  absl::Status Commit(const Caller& caller, const Selector& selector,
                      const TraceRecord& trace, Upload& upload);

  Engine& engine_;
  EntryTable& entries_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACES_H_
