#ifndef TUNEBANK_TESTS_UNIT_FAULTY_DISK_H_
#define TUNEBANK_TESTS_UNIT_FAULTY_DISK_H_

#include <cstdint>
#include <memory>

namespace rocksdb {
class Env;
}  // namespace rocksdb

namespace tunebank {

// The real file system for RocksDB, with faults. Thread-safe.
class FaultyDisk {
 public:
  enum class Fault {
    kOneError,  // That one operation fails.
    kFull,      // Appends fail until Mend.
    kPowerCut,  // Everything fails until DropUnsynced.
  };

  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* environment() const;

  // The fault strikes after this many more appends and syncs.
  void Schedule(Fault fault, int64_t operations);
  bool has_struck() const;
  void Mend();

  // Cuts each file back to its last sync, and removes those whose folder was
  // not synced since they were made. The database must be closed.
  void DropUnsynced();

 private:
  class FileSystem;

  const std::shared_ptr<FileSystem> files_;
  const std::unique_ptr<rocksdb::Env> environment_;
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_UNIT_FAULTY_DISK_H_
