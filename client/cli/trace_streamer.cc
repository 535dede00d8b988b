#include "client/cli/trace_streamer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "client/cli/remote.h"
#include "util/errors.h"

namespace tunebank {
namespace {

// The server syncs each piece, so they are few.
constexpr absl::Duration kSendInterval = absl::Milliseconds(250);
constexpr uint64_t kLivePieceBytes = 4 * limits::kMiB;
// What a broken stream may have swallowed.
constexpr uint64_t kResentBytes = 4 * kLivePieceBytes;
// Past this, the oldest of what is unsent goes: a crash is at the end.
constexpr uint64_t kBacklogBytes = limits::kGiB;
constexpr absl::Duration kRetryInterval = absl::Seconds(5);
// After the log's end: how long to wait for progress, and in all.
constexpr absl::Duration kStallTime = absl::Seconds(2);
constexpr absl::Duration kFinishTime = absl::Seconds(15);

// A file with no name, on disk if that can be had.
int OpenSpool() {
  const char* folder = std::getenv("TMPDIR");
  const int file = open(folder == nullptr ? "/tmp" : folder,
                        O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  return file >= 0 ? file : memfd_create("tunebank-spool", MFD_CLOEXEC);
}

}  // namespace

std::shared_ptr<TraceStreamer> TraceStreamer::Start(
    Endpoint endpoint, v1::AddTraceRequest::Header header, OwnSecrets secrets) {
  std::shared_ptr<TraceStreamer> streamer(new TraceStreamer(
      std::move(endpoint), std::move(header), std::move(secrets)));
  std::thread(&TraceStreamer::Work, streamer).detach();
  return streamer;
}

TraceStreamer::TraceStreamer(Endpoint endpoint,
                             v1::AddTraceRequest::Header header,
                             OwnSecrets secrets)
    : endpoint_(std::move(endpoint)),
      header_(std::move(header)),
      secrets_(std::move(secrets)),
      spool_(OpenSpool()) {}

void TraceStreamer::Append(absl::string_view bytes) {
  const absl::MutexLock lock(&mutex_);
  if (!done_) Spool(secrets_in_log_.Mask(bytes));
}

void TraceStreamer::Spool(absl::string_view bytes) {
  if (pwrite(spool_, bytes.data(), bytes.size(),
             static_cast<off_t>(written_)) == std::ssize(bytes)) {
    written_ += bytes.size();
  } else {
    lost_bytes_ += bytes.size();
  }
  if (written_ - sent_ > kBacklogBytes) {
    lost_bytes_ += kResentBytes;
    Discard(sent_ += kResentBytes);
  }
}

absl::StatusOr<std::vector<v1::TraceInfo>> TraceStreamer::Finish(
    std::vector<std::string> files) {
  const absl::MutexLock lock(&mutex_);
  Spool(secrets_in_log_.Finish());
  files_ = std::move(files);
  ended_ = true;
  last_progress_ = absl::Now();
  const absl::Time deadline = last_progress_ + kFinishTime;
  while (!done_) {
    const absl::Time give_up = std::min(deadline, last_progress_ + kStallTime);
    if (absl::Now() >= give_up)
      return absl::DeadlineExceededError("the server at " + endpoint_.url +
                                         " is too slow");
    mutex_.AwaitWithDeadline(absl::Condition(&done_), give_up);
  }
  return result_;
}

void TraceStreamer::Work() {
  std::vector<v1::TraceInfo> traces;
  absl::Status status;
  for (bool is_last_try = false; true; Rewind()) {
    status = SendAll(traces);
    if (is_last_try || !traces.empty() ||
        !(absl::IsUnavailable(status) || absl::IsCancelled(status)))
      break;
    const absl::MutexLock lock(&mutex_);
    is_last_try =
        mutex_.AwaitWithTimeout(absl::Condition(&ended_), kRetryInterval);
  }
  const absl::MutexLock lock(&mutex_);
  if (status.ok()) {
    result_ = std::move(traces);
  } else {
    result_ = status;
  }
  done_ = true;
}

absl::Status TraceStreamer::SendAll(std::vector<v1::TraceInfo>& traces) {
  ASSIGN_OR_RETURN(
      const auto connection,
      Connection::Open(endpoint_, {.transfer = absl::InfiniteDuration()}));
  v1::AddTraceRequest::Header header = header_;
  header.set_live(true);
  ASSIGN_OR_RETURN(v1::TraceInfo log,
                   connection->AddTrace(header, [this](ByteSink send) {
                     return SendLog(send);
                   }));
  traces.push_back(std::move(log));

  header.set_live(false);
  std::vector<std::string> files;
  {
    const absl::MutexLock lock(&mutex_);
    files = files_;
  }
  for (const std::string& file : files) {
    header.set_name(TraceName(file));
    ASSIGN_OR_RETURN(traces.emplace_back(),
                     connection->AddTrace(header, [&](ByteSink send) {
                       return SendFile(file, send);
                     }));
  }
  return absl::OkStatus();
}

absl::Status TraceStreamer::SendLog(ByteSink send) {
  for (std::string piece; !(piece = NextPiece()).empty(); NoteProgress())
    RETURN_IF_ERROR(send(piece));
  return absl::OkStatus();
}

absl::Status TraceStreamer::SendFile(const std::string& file, ByteSink send) {
  OwnSecrets secrets = secrets_;
  RETURN_IF_ERROR(ReadPieces(file, [&](absl::string_view piece) {
    NoteProgress();
    return send(secrets.Mask(piece));
  }));
  return send(secrets.Finish());
}

std::string TraceStreamer::NextPiece() {
  const absl::MutexLock lock(&mutex_);
  const auto is_urgent = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return ended_ || written_ - sent_ >= kLivePieceBytes;
  };
  while (!mutex_.AwaitWithTimeout(absl::Condition(&is_urgent), kSendInterval) &&
         sent_ == written_) {
  }
  if (lost_bytes_ != 0) {
    return absl::StrCat("\ntunebank run: lost ", std::exchange(lost_bytes_, 0),
                        " bytes of output near here\n");
  }
  std::string piece(std::min(kLivePieceBytes, written_ - sent_), '\0');
  piece.resize(std::max<ssize_t>(
      0, pread(spool_, piece.data(), piece.size(), static_cast<off_t>(sent_))));
  sent_ += piece.size();
  if (sent_ > discarded_ + 2 * kResentBytes) Discard(sent_ - kResentBytes);
  return piece;
}

void TraceStreamer::Rewind() {
  const absl::MutexLock lock(&mutex_);
  sent_ = discarded_;
}

void TraceStreamer::NoteProgress() {
  const absl::MutexLock lock(&mutex_);
  last_progress_ = absl::Now();
}

void TraceStreamer::Discard(uint64_t offset) {
  // At a line's start, because half a secret would not be recognised.
  std::string next(limits::kPieceBytes, '\0');
  next.resize(std::max<ssize_t>(
      0, pread(spool_, next.data(), next.size(), static_cast<off_t>(offset))));
  discarded_ = offset + (next.find('\n') + 1);
  sent_ = std::max(sent_, discarded_);
  fallocate(spool_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
            static_cast<off_t>(discarded_));
}

}  // namespace tunebank
