#include "storage/engine/reopening_engine.h"

#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Reads through whatever `Use` gives.
template <typename Interface, typename Target>
class ForwardingReader : public Interface {
 public:
  absl::StatusOr<std::optional<std::string>> Get(
      Space space, absl::string_view key) const override {
    ASSIGN_OR_RETURN(const auto target, Use());
    return target->Get(space, key);
  }
  absl::Status MultiGet(absl::Span<const absl::string_view> keys,
                        Reader::KeyVisitor visit) const override {
    ASSIGN_OR_RETURN(const auto target, Use());
    return target->MultiGet(keys, visit);
  }
  absl::Status Scan(Space space, absl::string_view prefix,
                    absl::string_view after,
                    Reader::ScanVisitor visit) const override {
    ASSIGN_OR_RETURN(const auto target, Use());
    return target->Scan(space, prefix, after, visit);
  }

 protected:
  virtual absl::StatusOr<std::shared_ptr<Target>> Use() const = 0;
};

// Keeps its engine open.
class HeldSnapshot : public ForwardingReader<Reader, Reader> {
 public:
  explicit HeldSnapshot(absl::StatusOr<std::shared_ptr<Engine>> engine)
      : engine_(std::move(engine)),
        snapshot_(engine_.ok() ? (*engine_)->NewSnapshot() : nullptr) {}

 private:
  absl::StatusOr<std::shared_ptr<Reader>> Use() const override {
    RETURN_IF_ERROR(engine_.status());
    return snapshot_;
  }

  const absl::StatusOr<std::shared_ptr<Engine>> engine_;
  const std::shared_ptr<Reader> snapshot_;
};

class ReopeningEngine : public ForwardingReader<Engine, Engine> {
 public:
  ReopeningEngine(std::shared_ptr<Engine> first, EngineOpener open,
                  std::function<bool()> disk_works)
      : open_(std::move(open)),
        disk_works_(std::move(disk_works)),
        engine_(std::move(first)) {}

  std::unique_ptr<Reader> NewSnapshot() const override {
    return std::make_unique<HeldSnapshot>(Use());
  }

  absl::Status Transact(std::vector<absl::string_view> guarded,
                        Decision decide) override {
    ASSIGN_OR_RETURN(const auto engine, Use());
    return engine->Transact(std::move(guarded), decide);
  }
  absl::Status Stage(const Batch& batch) override {
    ASSIGN_OR_RETURN(const auto engine, Use());
    return engine->Stage(batch);
  }
  absl::Status Reclaim(Space space) override {
    ASSIGN_OR_RETURN(const auto engine, Use());
    return engine->Reclaim(space);
  }
  EngineHealth Health() const override {
    const auto engine = Use();
    return engine.ok() ? (*engine)->Health()
                       : EngineHealth{engine.status(), engine.status()};
  }

  bool Recover() override {
    if (Health().writes.ok() || !disk_works_()) return false;
    // A busy server is idle only for moments.
    for (int attempt = 0; attempt < 1000;
         ++attempt, absl::SleepFor(absl::Microseconds(100))) {
      const absl::MutexLock lock(&mutex_);
      if (engine_.ok() && engine_->use_count() > 1) continue;
      engine_ = nullptr;
      engine_ = open_();
      return engine_.ok();
    }
    return false;
  }

 private:
  absl::StatusOr<std::shared_ptr<Engine>> Use() const override {
    const absl::ReaderMutexLock lock(&mutex_);
    return engine_;
  }

  const EngineOpener open_;
  const std::function<bool()> disk_works_;
  mutable absl::Mutex mutex_;
  absl::StatusOr<std::shared_ptr<Engine>> engine_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenReopeningEngine(
    EngineOpener open, std::function<bool()> disk_works) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> first, open());
  return std::make_unique<ReopeningEngine>(std::move(first), std::move(open),
                                           std::move(disk_works));
}

}  // namespace tunebank
