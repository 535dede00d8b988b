#include "server/core/claims.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "storage/records.h"

namespace tunebank {
namespace {

bool IsHeldAt(const ClaimRecord& claim, absl::Time now) {
  return now < absl::FromUnixMicros(claim.expiry_unix_micros());
}

class LocalClaims : public Claims {
 public:
  absl::Status Sweep(absl::Time now) override {
    const absl::MutexLock lock(&mutex_);
    absl::erase_if(claims_, [now](const auto& each) {
      return !IsHeldAt(each.second, now);
    });
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<ClaimRecord> Read(const std::string& name) override {
    const absl::MutexLock lock(&mutex_);
    const auto found = claims_.find(name);
    return found == claims_.end() ? ClaimRecord() : found->second;
  }

  absl::Status Edit(const std::string& name,
                    absl::FunctionRef<void(ClaimRecord&)> edit) override {
    const absl::MutexLock lock(&mutex_);
    ClaimRecord& claim = claims_[name];
    edit(claim);
    if (claim.holder().empty()) claims_.erase(name);
    return absl::OkStatus();
  }

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, ClaimRecord> claims_ ABSL_GUARDED_BY(mutex_);
};

class SharedClaims : public Claims {
 public:
  explicit SharedClaims(Engine& engine) : engine_(engine) {}

  absl::Status Sweep(absl::Time now) override {
    std::vector<std::string> lapsed;
    RETURN_IF_ERROR(ScanRecords<ClaimRecord>(
        engine_, prefix_, "",
        [&](absl::string_view name, const ClaimRecord& claim) {
          if (!IsHeldAt(claim, now)) lapsed.emplace_back(name);
          return true;
        }));
    for (const std::string& name : lapsed) {
      RETURN_IF_ERROR(Edit(name, [now](ClaimRecord& claim) {
        if (!IsHeldAt(claim, now)) claim.Clear();
      }));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<ClaimRecord> Read(const std::string& name) override {
    ASSIGN_OR_RETURN(const auto claim,
                     GetRecord<ClaimRecord>(engine_, prefix_ + name));
    return claim.value_or(ClaimRecord());
  }

  absl::Status Edit(const std::string& name,
                    absl::FunctionRef<void(ClaimRecord&)> edit) override {
    const std::string key = prefix_ + name;
    return engine_.Transact({key}, [&](const Reader& reader, Batch& batch) {
      ASSIGN_OR_RETURN(const auto stored, GetRecord<ClaimRecord>(reader, key));
      ClaimRecord claim = stored.value_or(ClaimRecord());
      edit(claim);
      claim.holder().empty()
          ? batch.Delete(Space::kRecords, key)
          : batch.Put(Space::kRecords, key, claim.SerializeAsString());
      return absl::OkStatus();
    });
  }

  Engine& engine_;
  const std::string prefix_ = TablePrefix(Table::kClaims, "");
};

}  // namespace

std::unique_ptr<Claims> Claims::For(Engine& engine) {
  if (engine.is_shared()) return std::make_unique<SharedClaims>(engine);
  return std::make_unique<LocalClaims>();
}

absl::StatusOr<std::string> Claims::HolderOf(const std::string& name,
                                             absl::Time now) {
  ASSIGN_OR_RETURN(const ClaimRecord claim, Read(name));
  return IsHeldAt(claim, now) ? claim.holder() : "";
}

absl::StatusOr<bool> Claims::Acquire(const std::string& name,
                                     const std::string& holder,
                                     absl::Time now) {
  // Those who wait ask often, and should cost no write.
  ASSIGN_OR_RETURN(const std::string other, HolderOf(name, now));
  if (!other.empty() && other != holder) return false;
  bool acquired = false;
  RETURN_IF_ERROR(Edit(name, [&](ClaimRecord& claim) {
    acquired = !IsHeldAt(claim, now) || claim.holder() == holder;
    if (!acquired) return;
    claim.set_holder(holder);
    claim.set_expiry_unix_micros(absl::ToUnixMicros(now + kLifetime));
  }));
  return acquired;
}

absl::Status Claims::Release(const std::string& name,
                             const std::string& holder) {
  return Edit(name, [&](ClaimRecord& claim) {
    if (claim.holder() == holder) claim.Clear();
  });
}

}  // namespace tunebank
