// The Redis protocol, as far as a server needs it.

#ifndef TUNEBANK_SERVER_REDIS_RESP_H_
#define TUNEBANK_SERVER_REDIS_RESP_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

// Cuts a stream of bytes into commands: arrays of bulk strings, or lines of
// words. Takes time in proportion to the bytes, however they arrive. Not
// thread-safe.
class RespReader {
 public:
  void Append(absl::string_view bytes);

  // An untrusted peer cannot make the reader hold much: its long strings read
  // as empty, since its commands will be refused anyway.
  void set_trusted(bool trusted) { trusted_ = trusted; }

  // Whether no part of a command has been read.
  bool is_between_commands() const {
    return start_ == buffer_.size() && to_discard_ == 0;
  }

  // Fills `words` with the next command, and returns false if it is not all
  // here yet. The words are valid until Append. InvalidArgument, after which
  // the stream is lost, if the bytes are malformed or past a limit.
  absl::StatusOr<bool> Next(std::vector<absl::string_view>& words);

 private:
  absl::StatusOr<bool> NextLine(absl::string_view& line);
  absl::StatusOr<bool> ReadBulkString();
  absl::string_view Command() const {
    return absl::string_view(buffer_).substr(start_);
  }

  bool trusted_ = false;
  size_t to_discard_ = 0;  // What is still to come of a long, untrusted string.
  std::string buffer_;
  size_t start_ = 0;  // Of the command being read. Offsets below count from it.
  size_t offset_ = 0;
  size_t word_count_ = 0;  // 0 until the array's header is read.
  std::vector<std::pair<size_t, size_t>> words_;  // Offset and size.
};

// Appends replies to a string.
class RespWriter {
 public:
  // 2 until a HELLO says 3.
  int protocol() const { return protocol_; }
  void set_protocol(int protocol) { protocol_ = protocol; }

  void Simple(absl::string_view text);
  void Error(absl::string_view text);
  void Integer(int64_t number);
  void Bulk(absl::string_view bytes);
  void Nil();
  // Each is followed by its elements; a map has two for each pair.
  void Array(size_t size);
  void Map(size_t pairs);

  std::string& output() { return output_; }

 private:
  int protocol_ = 2;
  std::string output_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_REDIS_RESP_H_
