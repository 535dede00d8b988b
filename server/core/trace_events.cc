#include "server/core/trace_events.h"

#include <algorithm>
#include <memory>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "logs/dialect.h"
#include "logs/log_parser.h"
#include "proto/limits.h"
#include "storage/chunked_text.h"
#include "storage/trace_table.h"
#include "util/text.h"

namespace tunebank {
namespace {

// What a line means can depend on those before it.
constexpr uint64_t kContextLines = 200;
constexpr int kLinesPerMessage = 250;

bool HasValue(const v1::Event& event, const std::string& name,
              const std::string& value) {
  if (name == "kernel") return event.kernel() == value;
  if (name == "source") return event.source() == value;
  if (name == "type") return event.type() == value;
  return std::any_of(event.fields().begin(), event.fields().end(),
                     [&](const v1::Event::Field& field) {
                       return field.name() == name && TextOf(field) == value;
                     });
}

// Sends the lines that a request asks for, of those that it is given.
class EventSender {
 public:
  EventSender(const v1::ReadEventsRequest& request, uint64_t first_index,
              ReplySink<v1::TraceLines> send)
      : request_(request), send_(send), next_index_(first_index) {}

  absl::Status Add(absl::string_view lines) {
    if (request_.severity() >= v1::SEVERITY_WARNING) {
      parser_.Skim(lines, [this](uint64_t index, absl::string_view line,
                                 const v1::Event& event) {
        Offer(next_index_ + index, line, &event);
      });
      next_index_ += CountLineFeeds(lines);
    } else {
      for (const absl::string_view line :
           absl::StrSplit(absl::StripSuffix(lines, "\n"), '\n')) {
        Offer(next_index_++, line, parser_.Parse(line));
      }
    }
    Flush();
    return status_;
  }

 private:
  void Offer(uint64_t index, absl::string_view text, const v1::Event* event) {
    const v1::Event& meaning =
        event == nullptr ? v1::Event::default_instance() : *event;
    if (index < request_.skip() || meaning.severity() < request_.severity())
      return;
    for (const auto& [name, value] : request_.fields()) {
      if (!HasValue(meaning, name, value)) return;
    }
    v1::TraceLine& line = *message_.add_lines();
    FillTraceLine(index + 1, text, 0, line);
    if (event != nullptr) *line.mutable_event() = *event;
    if (message_.lines_size() == kLinesPerMessage) Flush();
  }

  void Flush() {
    if (status_.ok()) status_ = send_(message_);
    message_.Clear();
  }

  const v1::ReadEventsRequest& request_;
  const ReplySink<v1::TraceLines> send_;
  LogParser parser_;
  uint64_t next_index_;
  v1::TraceLines message_;
  absl::Status status_;
};

}  // namespace

void FillTraceLine(uint64_t number, absl::string_view text, size_t column,
                   v1::TraceLine& line) {
  line.set_number(number);
  line.set_cut(text.size() > limits::kShownLineBytes);
  if (line.cut()) {
    constexpr size_t kBytesBefore = 200;
    const auto is_inside_character = [&](size_t i) {
      return i < text.size() && (text[i] & 0xC0) == 0x80;
    };
    size_t start = column - std::min(column, kBytesBefore);
    while (start < column && is_inside_character(start)) ++start;
    size_t end = start + limits::kShownLineBytes;
    for (int i = 0; i < 3 && is_inside_character(end); ++i) --end;
    text = text.substr(start, end - start);
  }
  line.mutable_text()->assign(text.data(), text.size());
}

absl::Status ReadEvents(const Engine& engine, const Caller& caller,
                        const v1::ReadEventsRequest& request,
                        ReplySink<v1::TraceLines> send) {
  const std::unique_ptr<Reader> snapshot = engine.NewSnapshot();
  ASSIGN_OR_RETURN(
      const TraceRecord trace,
      TraceTable(caller.name_space).GetWithText(*snapshot, request.id()));
  const uint64_t context = std::min(request.skip(), kContextLines);
  TextRange range = {.unit = TextRange::Unit::kLines,
                     .skip = request.skip() - context};
  if (request.count() != 0)
    range.count =
        std::min(request.count(), trace.text().line_count()) + context;
  EventSender sender(request, range.skip, send);
  return ReadWholeLines(
      *snapshot, trace.upload(), trace.text(), range,
      [&](absl::string_view lines) { return sender.Add(lines); });
}

}  // namespace tunebank
