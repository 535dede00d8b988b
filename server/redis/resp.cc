#include "server/redis/resp.h"

#include <array>
#include <charconv>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/limits.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr size_t kRespLineBytes = 16 * limits::kKiB;

absl::StatusOr<size_t> ParseLength(absl::string_view line, char marker,
                                   size_t limit) {
  size_t length = 0;
  if (line.empty() || line.front() != marker ||
      std::from_chars(line.begin() + 1, line.end(), length) !=
          std::from_chars_result{line.end(), std::errc()}) {
    return BadInput("expected '", std::string(1, marker), "' and a length");
  }
  if (length > limit) return BadInput("the command is past its size limit");
  return length;
}

}  // namespace

void RespReader::Append(absl::string_view bytes) {
  buffer_.erase(0, std::exchange(start_, 0));
  if (buffer_.empty() && buffer_.capacity() > limits::kMiB)
    buffer_.shrink_to_fit();
  const size_t discarded = std::min(to_discard_, bytes.size());
  to_discard_ -= discarded;
  bytes.remove_prefix(discarded);
  buffer_.append(bytes.data(), bytes.size());
}

absl::StatusOr<bool> RespReader::Next(std::vector<absl::string_view>& words) {
  words.clear();
  while (word_count_ == 0) {
    absl::string_view line;
    ASSIGN_OR_RETURN(const bool whole, NextLine(line));
    if (!whole) return false;
    if (!line.empty() && line.front() == '*') {
      ASSIGN_OR_RETURN(word_count_,
                       ParseLength(line, '*', limits::kKeysPerLookup + 1));
    } else {
      words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    }
    if (word_count_ == 0) start_ += std::exchange(offset_, 0);
    if (!words.empty()) return true;
  }
  while (words_.size() < word_count_) {
    ASSIGN_OR_RETURN(const bool whole, ReadBulkString());
    if (!whole) return false;
  }
  for (const auto& [offset, size] : words_)
    words.push_back(Command().substr(offset, size));
  start_ += std::exchange(offset_, 0);
  word_count_ = 0;
  words_.clear();
  return true;
}

absl::StatusOr<bool> RespReader::NextLine(absl::string_view& line) {
  const absl::string_view rest = Command().substr(offset_, kRespLineBytes);
  const size_t end = rest.find('\n');
  if (end == absl::string_view::npos) {
    if (rest.size() == kRespLineBytes)
      return BadInput("a line is past its size limit");
    return false;
  }
  line = absl::StripSuffix(rest.substr(0, end), "\r");
  offset_ += end + 1;
  return true;
}

absl::StatusOr<bool> RespReader::ReadBulkString() {
  const size_t header = offset_;
  absl::string_view line;
  ASSIGN_OR_RETURN(const bool whole, NextLine(line));
  if (!whole) return false;
  const size_t room =
      limits::kMessageBytes - std::min(offset_, limits::kMessageBytes);
  ASSIGN_OR_RETURN(const size_t size, ParseLength(line, '$', room));
  if (!trusted_ && offset_ > kRespLineBytes)
    return BadInput("the command is past its size limit");
  if (!trusted_ && size > kRespLineBytes / 4) {
    const size_t arrived = std::min(size + 2, Command().size() - offset_);
    buffer_.erase(start_ + offset_, arrived);
    to_discard_ = size + 2 - arrived;
    words_.emplace_back(offset_, 0);
    return true;
  }
  if (Command().size() < offset_ + size + 2) {
    offset_ = header;
    return false;
  }
  if (Command().substr(offset_ + size, 2) != "\r\n") {
    return BadInput("a string is longer than its length says");
  }
  words_.emplace_back(offset_, size);
  offset_ += size + 2;
  return true;
}

void RespWriter::Simple(absl::string_view text) {
  absl::StrAppend(&output_, "+", text, "\r\n");
}

void RespWriter::Error(absl::string_view text) {
  absl::StrAppend(&output_, "-", Printable(text), "\r\n");
}

void RespWriter::Integer(int64_t number) {
  absl::StrAppend(&output_, ":", number, "\r\n");
}

void RespWriter::Bulk(absl::string_view bytes) {
  std::array<char, 24> head = {'$'};
  char* end = std::to_chars(&head[1], &head[22], bytes.size()).ptr;
  *end++ = '\r';
  *end++ = '\n';
  output_.append(head.data(), end)
      .append(bytes.data(), bytes.size())
      .append("\r\n", 2);
}

void RespWriter::Nil() { output_ += protocol_ == 3 ? "_\r\n" : "$-1\r\n"; }

void RespWriter::Array(size_t size) {
  absl::StrAppend(&output_, "*", size, "\r\n");
}

void RespWriter::Map(size_t pairs) {
  if (protocol_ == 2) return Array(2 * pairs);
  absl::StrAppend(&output_, "%", pairs, "\r\n");
}

}  // namespace tunebank
