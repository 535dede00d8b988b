#ifndef TUNEBANK_PROTO_RESULT_SET_H_
#define TUNEBANK_PROTO_RESULT_SET_H_

#include <deque>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "proto/environment.h"
#include "proto/key.h"
#include "tunebank/v1/bundle.pb.h"

namespace tunebank {

// A valid, canonical result. What it points to belongs to its ResultSet.
struct ResultRow {
  absl::string_view key;  // Key::encoded.
  const Environment* environment;
  const v1::Measurement* measurement;
  const std::string* file;
  size_t arrival = 0;  // Counts the rows of a ResultSet as they are added.
};
using ResultRows = absl::Span<const ResultRow>;

// By file, and within a file as it has them.
bool PushedBefore(const ResultRow& a, const ResultRow& b);

// Owns the result rows of one bundle. Not thread-safe.
class ResultSet {
 public:
  ResultSet() = default;
  ResultSet(ResultSet&&) = default;
  ResultSet& operator=(ResultSet&&) = default;

  // Takes the rows that were read from `file`. InvalidArgument, naming the file
  // and line, if one is bad or there are too many.
  absl::Status Add(v1::ResultGroups results, absl::string_view file);

  // Sorts by key, then by environment, then best first (RanksBefore), so that
  // the order in which rows were added does not matter.
  void Sort();

  ResultRows rows() const { return rows_; }

 private:
  struct Group {
    v1::ResultGroup message;
    std::string file;
    Environment environment;
    std::vector<Key> keys;
  };

  absl::Status AddGroup(v1::ResultGroup group, absl::string_view file);

  std::deque<Group> groups_;
  std::vector<ResultRow> rows_;
};

// Two sorted runs as one. The rows keep their owners.
std::vector<ResultRow> MergeRows(ResultRows a, ResultRows b);

// Each removes from sorted, non-empty `rows` those of its first key, or of its
// first entry, and returns them.
ResultRows TakeKey(ResultRows& rows);
ResultRows TakeEntry(ResultRows& rows);

// The best of one entry's sorted rows that is not distorted, and whose config
// none of them reports as failed, or null.
const ResultRow* BestRow(ResultRows entry);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_RESULT_SET_H_
