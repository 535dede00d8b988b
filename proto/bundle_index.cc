#include "proto/bundle_index.h"

#include <algorithm>
#include <string>
#include <utility>

#include "proto/limits.h"
#include "proto/measurement.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

using Ends = google::protobuf::RepeatedField<uint32_t>;

// Fills one block, storing each environment and config once.
class BlockPacker {
 public:
  void Add(ResultRows entry) {
    const ResultRow& row = entry.front();
    v1::Environment environment = row.environment->proto();
    for (const ResultRow& each : entry)
      AddRequirements(each.environment->proto(), environment);
    const ResultRow* best = BestRow(entry);
    if (best == nullptr) AddBarred(entry);
    const v1::Measurement& winner = best == nullptr
                                        ? v1::Measurement::default_instance()
                                        : *best->measurement;

    block_.mutable_keys()->append(row.key.data(), row.key.size());
    block_.add_key_ends(block_.keys().size());

    const auto [environment_slot, new_environment] = environments_.try_emplace(
        environment.SerializeAsString(), environments_.size());
    if (new_environment) {
      *block_.add_environments() = environment;
      environment_bytes_ += environment_slot->first.size();
    }
    block_.add_environment_indexes(environment_slot->second);

    const std::string& config = winner.config();
    const auto [config_slot, new_config] =
        configs_.try_emplace(config, configs_.size());
    if (new_config) {
      block_.mutable_configs()->append(config);
      block_.add_config_ends(block_.configs().size());
    }
    block_.add_config_indexes(config_slot->second);
    block_.add_times_us(winner.time_us());
  }

  bool IsFull() const {
    return block_.keys().size() + block_.configs().size() +
               environment_bytes_ >=
           limits::kMiB;
  }

  v1::IndexBlock Finish() && { return std::move(block_); }

 private:
  void AddBarred(ResultRows entry) {
    auto& barred = (*block_.mutable_barred())[block_.key_ends_size()];
    auto& hashes = *barred.mutable_hashes();
    for (const ResultRow& row : entry) {
      if (row.measurement->reason() == kWithheldReason)
        barred.set_revoked(true);
      ForEachFailedConfig(*row.measurement, [&](absl::string_view config) {
        hashes.Add(ConfigHash(config));
      });
    }
    std::sort(hashes.begin(), hashes.end());
  }

  v1::IndexBlock block_;
  absl::flat_hash_map<std::string, uint32_t> environments_;
  size_t environment_bytes_ = 0;
  absl::flat_hash_map<absl::string_view, uint32_t> configs_;
};

bool EndsFit(const Ends& ends, const std::string& text) {
  return std::is_sorted(ends.begin(), ends.end()) &&
         (ends.empty() || *ends.rbegin() <= text.size());
}

bool IndexesFit(const Ends& indexes, int count, uint32_t bound) {
  return indexes.size() == count &&
         std::all_of(indexes.begin(), indexes.end(),
                     [bound](uint32_t index) { return index < bound; });
}

absl::string_view PieceAt(const std::string& text, const Ends& ends,
                          int index) {
  const uint32_t start = index == 0 ? 0 : ends[index - 1];
  return {text.data() + start, ends[index] - start};
}

}  // namespace

std::vector<v1::IndexBlock> PackIndex(ResultRows sorted_rows) {
  std::vector<v1::IndexBlock> blocks;
  do {
    BlockPacker packer;
    while (!sorted_rows.empty() && !packer.IsFull())
      packer.Add(TakeEntry(sorted_rows));
    blocks.push_back(std::move(packer).Finish());
  } while (!sorted_rows.empty());
  return blocks;
}

absl::StatusOr<BundleIndex> BundleIndex::Create(
    std::vector<v1::IndexBlock> blocks) {
  BundleIndex index;
  index.blocks_ = std::move(blocks);
  size_t count = 0;
  for (const v1::IndexBlock& block : index.blocks_)
    count += block.key_ends_size();
  index.offers_.reserve(count);
  index.offers_by_key_.reserve(count);
  for (const v1::IndexBlock& block : index.blocks_) {
    RETURN_IF_ERROR(index.AddBlock(block));
  }
  return index;
}

absl::Status BundleIndex::AddBlock(const v1::IndexBlock& block) {
  const auto malformed = [] {
    return absl::DataLossError("the bundle's index is malformed");
  };
  const int count = block.key_ends_size();
  if (!EndsFit(block.key_ends(), block.keys()) ||
      !EndsFit(block.config_ends(), block.configs()) ||
      !IndexesFit(block.environment_indexes(), count,
                  block.environments_size()) ||
      !IndexesFit(block.config_indexes(), count, block.config_ends_size()) ||
      block.times_us_size() != count) {
    return malformed();
  }
  const size_t first_environment = environments_.size();
  for (const v1::Environment& environment : block.environments()) {
    environments_.push_back(Environment::FromCanonical(environment));
  }
  for (int i = 0; i < count; ++i) {
    Offer& offer = offers_.emplace_back(
        Offer{&environments_[first_environment + block.environment_indexes(i)],
              PieceAt(block.configs(), block.config_ends(),
                      static_cast<int>(block.config_indexes(i))),
              block.times_us(i)});
    if (offer.config.empty() && block.barred().contains(i)) {
      offer.barred = block.barred().at(i).hashes();
      offer.revoked = block.barred().at(i).revoked();
    }
    absl::Span<const Offer>& offers =
        offers_by_key_[PieceAt(block.keys(), block.key_ends(), i)];
    if (!offers.empty() && offers.end() != &offer) return malformed();
    offers = {&offer - offers.size(), offers.size() + 1};
  }
  return absl::OkStatus();
}

}  // namespace tunebank
