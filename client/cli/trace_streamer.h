#ifndef TUNEBANK_CLIENT_CLI_TRACE_STREAMER_H_
#define TUNEBANK_CLIENT_CLI_TRACE_STREAMER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/cli/own_secrets.h"
#include "client/cpp/endpoint.h"
#include "tunebank/v1/service.pb.h"
#include "util/files.h"

namespace tunebank {

// Sends a log to the server as a live trace, from another thread, so that its
// writer never waits. What has not been sent waits in a temporary file. If the
// stream breaks, a new trace takes over. Thread-safe.
class TraceStreamer {
 public:
  // The thread keeps the streamer alive, and may outlast Finish. `secrets` are
  // masked in all that is sent.
  static std::shared_ptr<TraceStreamer> Start(
      Endpoint endpoint, v1::AddTraceRequest::Header header,
      OwnSecrets secrets);

  void Append(absl::string_view bytes);

  // Files to upload after the log, each as a trace of its own.
  // Returns all the traces. It gives up on a server that makes no progress.
  absl::StatusOr<std::vector<v1::TraceInfo>> Finish(
      std::vector<std::string> files);

 private:
  TraceStreamer(Endpoint endpoint, v1::AddTraceRequest::Header header,
                OwnSecrets secrets);

  void Spool(absl::string_view bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work();
  absl::Status SendAll(std::vector<v1::TraceInfo>& traces);
  absl::Status SendLog(ByteSink send);
  absl::Status SendFile(const std::string& file, ByteSink send);
  // Waits for the next piece. Empty at the log's end.
  std::string NextPiece();
  // Prepares to send again what the server may have missed.
  void Rewind();
  void NoteProgress();
  // Forgets the log before `offset`.
  void Discard(uint64_t offset) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Endpoint endpoint_;
  const v1::AddTraceRequest::Header header_;
  const OwnSecrets secrets_;
  const int spool_;

  absl::Mutex mutex_;
  OwnSecrets secrets_in_log_ ABSL_GUARDED_BY(mutex_) = secrets_;
  // Offsets in the log, in rising order.
  uint64_t discarded_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t written_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t lost_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::string> files_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_progress_ ABSL_GUARDED_BY(mutex_);
  bool done_ ABSL_GUARDED_BY(mutex_) = false;
  absl::StatusOr<std::vector<v1::TraceInfo>> result_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_TRACE_STREAMER_H_
