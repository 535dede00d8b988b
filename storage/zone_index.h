#ifndef TUNEBANK_STORAGE_ZONE_INDEX_H_
#define TUNEBANK_STORAGE_ZONE_INDEX_H_

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "proto/key.h"
#include "storage/engine/engine.h"

namespace tunebank {

// The index knows an entry by this too, if the bundle has an offer there.
std::string BundleTerm(absl::string_view bundle);

// Lets a search pass over most entries. It cuts the table into zones of some
// hundred keys, and keeps a gram filter of each in memory. A write costs it
// only a mark: a changed zone is read in full until a thread of this class has
// made its filter anew, which it does only while people search. Thread-safe.
class ZoneIndex {
 public:
  // `reader` must outlive this.
  explicit ZoneIndex(const Reader& reader);
  ~ZoneIndex();

  // Call it after these records were written, and before that is acknowledged.
  void MarkChanged(absl::Span<const absl::string_view> record_keys);

  // As if every record had changed.
  void Forget();

  // Has the filters kept up to date for the next minutes.
  void KeepFresh();

  // Reader::Scan over entry records, without zones that lack one of `terms`.
  absl::Status Scan(const std::string& prefix, absl::string_view after,
                    absl::Span<const std::string> terms,
                    Reader::ScanVisitor visit) const;

 private:
  // The keys past `after`, up to `last` or, if that is empty, to the end.
  struct Range {
    bool Holds(absl::string_view key) const {
      return key > after && (last.empty() || key <= last);
    }

    std::string after;
    std::string last;
  };
  // Each zone's filter, by the key that it starts after. Empty if it is stale.
  using Zones = std::map<std::string, std::string, std::less<>>;

  // The next zones within `prefix` that may hold `terms`.
  std::optional<Range> NextRange(const std::string& prefix,
                                 const std::string& after,
                                 absl::Span<const std::string> terms) const;

  void RefreshWhileWanted();
  // The zones that take a stale one's place. The last may be stale still.
  absl::StatusOr<Zones> Survey(const Range& stale) const;
  void MarkStale(Zones::iterator zone) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Range RangeOf(Zones::const_iterator zone) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const Reader& reader_;
  std::atomic<bool> started_ = false;
  mutable absl::Mutex mutex_;
  Zones zones_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> stale_ ABSL_GUARDED_BY(mutex_);
  // What is being surveyed, and the keys in it that have changed meanwhile.
  std::optional<Range> surveyed_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> raced_ ABSL_GUARDED_BY(mutex_);
  absl::Time wanted_until_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread refresher_;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ZONE_INDEX_H_
