// The seam between Tunebank and its database: an ordered key-value store with
// atomic conditional batches. An engine knows nothing of what it stores.

#ifndef TUNEBANK_STORAGE_ENGINE_ENGINE_H_
#define TUNEBANK_STORAGE_ENGINE_ENGINE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tunebank {

// Each space has keys of its own, and an engine may store them differently.
enum class Space : uint8_t {
  kRecords,   // Small values, often rewritten.
  kChunks,    // Large, compressed values, written once.
  kCounters,  // Sums. An engine may keep them among the records, so their keys
              // must differ.
};

// Changes that are applied together. A key may be put or deleted only once.
class Batch {
 public:
  enum class Action : uint8_t { kPut, kDelete, kIncrement };
  struct Change {
    Action action;
    Space space;
    std::string key;
    std::string value;
  };

  void Put(Space space, std::string key, std::string value) {
    changes_.push_back({Action::kPut, space, std::move(key), std::move(value)});
  }
  void Delete(Space space, std::string key) {
    changes_.push_back({Action::kDelete, space, std::move(key)});
  }
  // Adds to a counter in Space::kCounters, which starts at 0. Increments
  // commute, so the key needs no guard. DecodeCounter reads its value.
  void Increment(std::string key, int64_t amount);

  void Append(Batch other);

  const std::vector<Change>& changes() const { return changes_; }

 private:
  std::vector<Change> changes_;
  std::map<std::string, size_t> increments_;  // Their places, by key.
};

// A counter's value is 8 bytes, little-endian. Any other size reads as 0.
std::string EncodeCounter(int64_t count);
int64_t DecodeCounter(absl::string_view value);

// The first key after all that start with `prefix`; empty if there is none.
std::string EndOfPrefix(absl::string_view prefix);

// Reads. Thread-safe. Unless it says otherwise, each call sees every batch
// whole or not at all. Errors: DataLoss for damaged data, ResourceExhausted for
// a full disk, Unavailable for any other failure, and whatever a visitor
// returns. Views passed to a visitor last for that visit.
class Reader {
 public:
  virtual ~Reader() = default;

  // An absent key gives nullopt, not an error.
  virtual absl::StatusOr<std::optional<std::string>> Get(
      Space space, absl::string_view key) const = 0;

  // Visits each of `keys` in Space::kRecords, in the order given. Outside a
  // snapshot, later keys may show later batches.
  using KeyVisitor = absl::FunctionRef<absl::Status(
      size_t index, std::optional<absl::string_view> value)>;
  virtual absl::Status MultiGet(absl::Span<const absl::string_view> keys,
                                KeyVisitor visit) const = 0;

  // Visits, in byte order, the keys that are `prefix` plus a `suffix` which
  // sorts after `after`, until the visitor returns false.
  using ScanVisitor = absl::FunctionRef<absl::StatusOr<bool>(
      absl::string_view suffix, absl::string_view value)>;
  virtual absl::Status Scan(Space space, absl::string_view prefix,
                            absl::string_view after,
                            ScanVisitor visit) const = 0;

  // Visits, for each of `prefixes` in turn, the first `limit` keys in
  // Space::kRecords that Scan would. Outside a snapshot, later prefixes may
  // show later batches. A remote engine does it in few round trips.
  using SuffixVisitor =
      absl::FunctionRef<void(size_t index, absl::string_view suffix)>;
  virtual absl::Status ListKeys(absl::Span<const std::string> prefixes,
                                size_t limit, SuffixVisitor visit) const;
};

struct EngineHealth {
  // Why each would fail, if that is known.
  absl::Status reads;
  absl::Status writes;
  uint64_t used_bytes = 0;
  uint64_t free_bytes = UINT64_MAX;  // If it is known.
  bool waits_for_standby = false;    // Writes outlive the loss of a machine.
};

// Thread-safe. As a Reader, it sees every write that has returned.
class Engine : public Reader {
 public:
  // A view that later writes do not change. It must not outlive the engine.
  virtual std::unique_ptr<Reader> NewSnapshot() const = 0;

  // Lets `decide` read and fill a batch, then applies that batch whole, on the
  // condition that no other transaction has meanwhile changed one of `guarded`
  // (keys in Space::kRecords, best given in order). The engine sees to it that
  // the condition comes true, by locking or by calling `decide` again, and lets
  // no transaction starve.
  //
  // OK means that the batch is on disk. If `decide` fails, nothing is applied
  // and its error is returned. After any other error the batch is whole or
  // absent.
  using Decision = absl::FunctionRef<absl::Status(const Reader&, Batch&)>;
  virtual absl::Status Transact(std::vector<absl::string_view> guarded,
                                Decision decide) = 0;

  // Applies a batch whole, without waiting for the disk. It is on disk when a
  // later Transact has applied a change.
  virtual absl::Status Stage(const Batch& batch) = 0;

  virtual EngineHealth Health() const = 0;

  // Whether other servers may write to it too.
  virtual bool is_shared() const { return false; }

  // Tries to take writes again, if a failure has stopped them. Returns whether
  // it now does; a write that failed may then have been applied.
  virtual bool Recover() { return false; }

  // Gives the disk back that deletions in `space` have freed. It may be slow.
  virtual absl::Status Reclaim(Space /*space*/) { return absl::OkStatus(); }
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_ENGINE_H_
