#include "server/core/trace_diff.h"

#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "logs/diff.h"
#include "proto/limits.h"
#include "server/core/trace_events.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kShownPerSide = 200;
constexpr size_t kShownPerDiff = 5000;

// Visits the first `count` lines.
absl::Status ForEachLine(const Reader& reader, const TraceRecord& trace,
                         uint64_t count,
                         absl::FunctionRef<void(absl::string_view)> visit) {
  return ReadWholeLines(reader, trace.upload(), trace.text(),
                        {.unit = TextRange::Unit::kLines, .count = count},
                        [&](absl::string_view lines) {
                          for (const absl::string_view line : absl::StrSplit(
                                   absl::StripSuffix(lines, "\n"), '\n'))
                            visit(line);
                          return absl::OkStatus();
                        });
}

absl::StatusOr<std::vector<uint64_t>> HashLines(const Reader& reader,
                                                const TraceRecord& trace) {
  const uint64_t count = trace.text().line_count();
  if (count > limits::kDiffLines) {
    return BadInput("the trace ", trace.info().id(), " has ", count,
                    " lines; the limit for a diff is ", limits::kDiffLines);
  }
  std::vector<uint64_t> hashes;
  hashes.reserve(count);
  RETURN_IF_ERROR(
      ForEachLine(reader, trace, count, [&](absl::string_view line) {
        hashes.push_back(HashIgnoringNoise(line));
      }));
  return hashes;
}

// Where in the reply each line that is shown goes, by its index.
using ShownLines = std::map<uint64_t, std::string*>;

absl::Status FillShownLines(const Reader& reader, const TraceRecord& trace,
                            const ShownLines& shown) {
  if (shown.empty()) return absl::OkStatus();
  auto next = shown.begin();
  uint64_t index = 0;
  v1::TraceLine cut;
  return ForEachLine(reader, trace, shown.rbegin()->first + 1,
                     [&](absl::string_view line) {
                       if (index++ != next->first) return;
                       FillTraceLine(index, line, 0, cut);
                       *(next++)->second = cut.text();
                     });
}

}  // namespace

absl::StatusOr<v1::TraceDiff> DiffTraces(const Engine& engine,
                                         const Caller& caller,
                                         const v1::DiffTracesRequest& request) {
  const std::unique_ptr<Reader> snapshot = engine.NewSnapshot();
  const TraceTable table(caller.name_space);
  ASSIGN_OR_RETURN(const TraceRecord old_trace,
                   table.GetWithText(*snapshot, request.old_id()));
  ASSIGN_OR_RETURN(const TraceRecord new_trace,
                   table.GetWithText(*snapshot, request.new_id()));
  auto hashing = std::async(std::launch::async,
                            [&] { return HashLines(*snapshot, new_trace); });
  ASSIGN_OR_RETURN(const std::vector<uint64_t> old_lines,
                   HashLines(*snapshot, old_trace));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> new_lines, hashing.get());

  v1::TraceDiff diff;
  ShownLines removed;
  ShownLines added;
  DiffLines(old_lines, new_lines, [&](const Replacement& found) {
    diff.set_change_count(diff.change_count() + 1);
    diff.set_removed_lines(diff.removed_lines() + found.old_count);
    diff.set_added_lines(diff.added_lines() + found.new_count);
    if (removed.size() + added.size() >= kShownPerDiff) return;
    v1::TraceDiff::Change& change = *diff.add_changes();
    change.set_old_line(found.old_start + 1);
    change.set_old_count(found.old_count);
    change.set_new_line(found.new_start + 1);
    change.set_new_count(found.new_count);
    for (size_t i = 0; i < std::min(found.old_count, kShownPerSide); ++i)
      removed[found.old_start + i] = change.add_removed();
    for (size_t i = 0; i < std::min(found.new_count, kShownPerSide); ++i)
      added[found.new_start + i] = change.add_added();
  });
  RETURN_IF_ERROR(FillShownLines(*snapshot, old_trace, removed));
  RETURN_IF_ERROR(FillShownLines(*snapshot, new_trace, added));
  return diff;
}

}  // namespace tunebank
