#include "server/core/trace_search.h"

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "logs/search_pattern.h"
#include "proto/limits.h"
#include "server/core/trace_events.h"
#include "server/core/trace_filter.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/threads.h"

namespace tunebank {
namespace {

constexpr uint64_t kChunksPerHeartbeat = 256;

using Matches = std::vector<v1::TraceLines>;

class TraceSearch {
 public:
  TraceSearch(const Reader& reader, const SearchPattern& pattern,
              const v1::SearchTracesRequest& request,
              ReplySink<v1::TraceLines> send)
      : reader_(reader),
        pattern_(pattern),
        send_(send),
        skip_(request.skip()),
        end_(request.count() == 0
                 ? UINT64_MAX
                 : skip_ + std::min(request.count(), UINT64_MAX - skip_)),
        lines_left_(request.limit() == 0 ? UINT64_MAX : request.limit()) {}

  bool done() const { return lines_left_ == 0; }

  absl::Status Add(TraceRecord record) {
    record.mutable_info()->clear_findings();
    const auto trace = std::make_shared<const TraceRecord>(std::move(record));
    int place = 0;
    ChunkFilters filters;
    for (const uint32_t chunk : trace->filter_chunks()) {
      if (done() || FirstLineOfChunk(trace->text(), place) >= end_) break;
      ASSIGN_OR_RETURN(const std::string bytes,
                       ReadChunk(reader_, trace->upload(), chunk));
      RETURN_IF_ERROR(ParseRecord(bytes, filters));
      for (const std::string& filter : filters.filters()) {
        if (pattern_.MayMatch(filter)) RETURN_IF_ERROR(Start(trace, place));
        ++place;
      }
    }
    while (place < trace->text().chunks_size() && !done())
      RETURN_IF_ERROR(Start(trace, place++));
    return absl::OkStatus();
  }

  absl::Status Finish() {
    while (!tasks_.empty()) RETURN_IF_ERROR(SendOldest());
    return absl::OkStatus();
  }

 private:
  struct Task {
    std::shared_ptr<const TraceRecord> trace;
    std::future<absl::StatusOr<Matches>> matches;
  };

  absl::Status Start(const std::shared_ptr<const TraceRecord>& trace,
                     int place) {
    if (trace->text().line_feeds(place) < skip_ ||
        FirstLineOfChunk(trace->text(), place) >= end_)
      return absl::OkStatus();
    if (tasks_.size() > WorkerThreads()) RETURN_IF_ERROR(SendOldest());
    if (done()) return absl::OkStatus();
    const bool is_large = trace->text().size_bytes() >= limits::kPieceBytes;
    tasks_.push_back(
        {trace,
         std::async(is_large ? std::launch::async : std::launch::deferred,
                    [this, trace, place, limit = lines_left_] {
                      return SearchChunk(*trace, place, limit);
                    })});
    return ++started_ % kChunksPerHeartbeat == 0 ? send_({}) : absl::OkStatus();
  }

  absl::StatusOr<Matches> SearchChunk(const TraceRecord& trace, int place,
                                      uint64_t limit) const {
    ASSIGN_OR_RETURN(std::string text, ReadChunk(reader_, trace.upload(),
                                                 trace.text().chunks(place)));
    text = SearchableText(std::move(text));
    const uint64_t first = FirstLineOfChunk(trace.text(), place) + 1;
    Matches matches;
    size_t bytes = limits::kPieceBytes;
    pattern_.ForEachMatch(text, [&](uint64_t index, absl::string_view line,
                                    size_t column) {
      if (first + index <= skip_) return true;
      if (first + index > end_) return false;
      if (bytes >= limits::kPieceBytes) {
        matches.emplace_back();
        bytes = 0;
      }
      FillTraceLine(first + index, line, column, *matches.back().add_lines());
      bytes += line.size() + sizeof(uint64_t);
      return --limit != 0;
    });
    return matches;
  }

  absl::Status SendOldest() {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    ASSIGN_OR_RETURN(Matches matches, task.matches.get());
    for (v1::TraceLines& message : matches) {
      auto& lines = *message.mutable_lines();
      // The pieces of a very long line can each match.
      if (task.trace == last_trace_ && lines[0].number() == last_line_)
        lines.erase(lines.begin());
      if (std::cmp_greater(lines.size(), lines_left_))
        lines.erase(lines.begin() + static_cast<int>(lines_left_), lines.end());
      if (lines.empty()) continue;
      lines_left_ -= lines.size();
      if (std::exchange(last_trace_, task.trace) != task.trace)
        *message.mutable_trace() = task.trace->info();
      last_line_ = lines.rbegin()->number();
      RETURN_IF_ERROR(send_(message));
    }
    return absl::OkStatus();
  }

  const Reader& reader_;
  const SearchPattern& pattern_;
  const ReplySink<v1::TraceLines> send_;
  const uint64_t skip_;
  const uint64_t end_;
  uint64_t lines_left_;
  uint64_t started_ = 0;
  std::shared_ptr<const TraceRecord> last_trace_;
  uint64_t last_line_ = 0;
  std::deque<Task> tasks_;  // Last, so that it waits for them first.
};

}  // namespace

absl::Status SearchTraces(const Engine& engine, const Caller& caller,
                          const v1::SearchTracesRequest& request,
                          ReplySink<v1::TraceLines> send) {
  ASSIGN_OR_RETURN(const SearchPattern pattern, SearchPattern::Create(request));
  ASSIGN_OR_RETURN(const TraceFilter filter,
                   TraceFilter::Create(engine, caller, request.filter()));
  const std::unique_ptr<Reader> snapshot = engine.NewSnapshot();
  const TraceTable table(caller.name_space);
  TraceSearch search(*snapshot, pattern, request, send);
  const auto search_trace = [&](const std::string& id) {
    ASSIGN_OR_RETURN(TraceRecord trace, table.Get(*snapshot, id));
    return filter.Matches(trace.info()) ? search.Add(std::move(trace))
                                        : absl::OkStatus();
  };
  absl::Status status;
  if (!request.filter().id().empty()) {
    status = search_trace(request.filter().id());
  } else {
    RETURN_IF_ERROR(table.Scan(
        *snapshot, TraceTable::Owner::Anyone(), "",
        [&](absl::string_view /*position*/, const v1::TraceInfo& trace) {
          if (filter.Matches(trace)) status = search_trace(trace.id());
          return status.ok() && !search.done();
        }));
  }
  return status.ok() ? search.Finish() : status;
}

}  // namespace tunebank
