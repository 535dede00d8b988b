#include "tests/unit/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace tunebank {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class FaultyDisk::FileSystem : public rocksdb::FileSystemWrapper {
 public:
  struct Written {
    uint64_t size = 0;
    uint64_t synced = 0;
    bool is_listed = false;  // Its folder has been synced.
  };

  FileSystem() : FileSystemWrapper(Default()) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path,
                           const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    return Change([&] {
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (status.ok())
        *file =
            std::make_unique<File>(std::move(*file), *this,
                                   written[path] = std::make_shared<Written>());
      return status;
    });
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* folder,
                        IODebugContext* /*debug*/) override {
    *folder = std::make_unique<Folder>(path, *this);
    return IOStatus::OK();
  }

  // A new name that replaces another counts as synced, since one of the two
  // survives.
  IOStatus RenameFile(const std::string& from, const std::string& to,
                      const IOOptions& options,
                      IODebugContext* debug) override {
    return Change([&] {
      written.erase(to);
      if (auto file = written.extract(from)) {
        file.mapped()->is_listed = true;
        written[to] = file.mapped();
      }
      return target()->RenameFile(from, to, options, debug);
    });
  }

  IOStatus LinkFile(const std::string& from, const std::string& to,
                    const IOOptions& options, IODebugContext* debug) override {
    return Change([&] {
      if (written.contains(from))
        written[to] = std::make_shared<Written>(
            Written{written[from]->size, written[from]->synced});
      return target()->LinkFile(from, to, options, debug);
    });
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    return Change([&] {
      written.erase(path);
      return target()->DeleteFile(path, options, debug);
    });
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Written>> written;
  std::optional<Fault> fault;
  int64_t countdown = 0;  // Below 0 once the fault has struck.

 private:
  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<FSWritableFile> file, FileSystem& disk,
         std::shared_ptr<Written> written)
        : FSWritableFileOwnerWrapper(std::move(file)),
          disk_(disk),
          written_(std::move(written)) {}

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    IODebugContext* debug) override {
      return disk_.Operate(/*takes_room=*/true, [&] {
        written_->size += data.size();
        return target()->Append(data, options, debug);
      });
    }
    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*checksum*/,
                    IODebugContext* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Sync(const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
      return disk_.Operate(/*takes_room=*/false, [&] {
        written_->synced = written_->size;
        return IOStatus::OK();
      });
    }
    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FileSystem& disk_;
    const std::shared_ptr<Written> written_;
  };

  class Folder : public rocksdb::FSDirectory {
   public:
    Folder(std::filesystem::path path, FileSystem& disk)
        : path_(std::move(path)), disk_(disk) {}

    IOStatus Fsync(const IOOptions& /*options*/,
                   IODebugContext* /*debug*/) override {
      return disk_.Operate(/*takes_room=*/false, [&] {
        for (auto& [path, file] : disk_.written)
          file->is_listed |= std::filesystem::path(path).parent_path() == path_;
        return IOStatus::OK();
      });
    }
    IOStatus Close(const IOOptions& /*options*/,
                   IODebugContext* /*debug*/) override {
      return IOStatus::OK();
    }

   private:
    const std::filesystem::path path_;
    FileSystem& disk_;
  };

  IOStatus Change(const std::function<IOStatus()>& change) {
    const std::lock_guard lock(mutex);
    return fault == Fault::kPowerCut && countdown < 0
               ? IOStatus::IOError("no power")
               : change();
  }

  IOStatus Operate(bool takes_room,
                   const std::function<IOStatus()>& operation) {
    const std::lock_guard lock(mutex);
    if (!fault.has_value() || --countdown >= 0) return operation();
    if (fault == Fault::kFull)
      return takes_room ? IOStatus::NoSpace("the disk is full") : operation();
    return fault == Fault::kPowerCut || countdown == -1
               ? IOStatus::IOError("the disk has failed")
               : operation();
  }
};

FaultyDisk::FaultyDisk()
    : files_(std::make_shared<FileSystem>()),
      environment_(rocksdb::NewCompositeEnv(files_)) {}

FaultyDisk::~FaultyDisk() = default;

rocksdb::Env* FaultyDisk::environment() const { return environment_.get(); }

void FaultyDisk::Schedule(Fault fault, int64_t operations) {
  const std::lock_guard lock(files_->mutex);
  files_->fault = fault;
  files_->countdown = operations;
}

bool FaultyDisk::has_struck() const {
  const std::lock_guard lock(files_->mutex);
  return files_->countdown < 0;
}

void FaultyDisk::Mend() {
  const std::lock_guard lock(files_->mutex);
  files_->fault.reset();
}

void FaultyDisk::DropUnsynced() {
  Mend();
  for (const auto& [path, file] : std::exchange(files_->written, {})) {
    std::error_code gone;
    if (file->is_listed) {
      std::filesystem::resize_file(path, file->synced, gone);
    } else {
      std::filesystem::remove(path, gone);
    }
  }
}

}  // namespace tunebank
