#include "server/core/diff.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "proto/entry_filter.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "proto/names.h"
#include "server/core/bundle_reader.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

struct SideWinner {
  std::string key;  // Encoded.
  Environment environment;
  std::string config;  // Empty if all its rows failed.
  double time_us = 0;
};

// In the order of their keys.
absl::StatusOr<std::vector<SideWinner>> ReadSide(
    const Engine& engine, const EntryTable& entries, Caller caller,
    const v1::DiffRequest::Side& side) {
  if (!side.name_space().empty()) {
    RETURN_IF_ERROR(CheckName("namespace", side.name_space()));
    RETURN_IF_ERROR(caller.Enter(side.name_space()));
    RETURN_IF_ERROR(caller.Check(v1::ROLE_READ));
  }
  ASSIGN_OR_RETURN(const EntryFilter filter,
                   EntryFilter::Create(side.filter()));
  std::vector<SideWinner> winners;
  if (!side.has_bundle()) {
    RETURN_IF_ERROR(entries.ForEach(
        caller.name_space, filter,
        [&](const KeyParts& key, const EntryRecord& entry) {
          if (const v1::Submission* winner = WinnerOf(entry)) {
            winners.push_back({key.Encoded(),
                               Environment::FromCanonical(entry.environment()),
                               winner->measurement().config(),
                               winner->measurement().time_us()});
          }
        }));
    return winners;
  }
  v1::BundleRef ref = side.bundle();
  // What another namespace has revoked must not hold a new version back.
  ref.set_include_revoked(side.name_space().empty());
  ASSIGN_OR_RETURN(const BundleReader bundle,
                   BundleReader::Open(engine, caller, ref));
  ASSIGN_OR_RETURN(const ResultSet results, bundle.ReadAllResults());
  for (ResultRows rows = results.rows(); !rows.empty();) {
    const ResultRows entry = TakeEntry(rows);
    const ResultRow& first = entry.front();
    const KeyParts key = KeyParts::Decode(first.key);
    if (!filter.MayMatch(key) ||
        !filter.Matches(key, first.environment->proto()))
      continue;
    if (const ResultRow* best = BestRow(entry)) {
      winners.push_back({std::string(first.key), *first.environment,
                         best->measurement->config(),
                         best->measurement->time_us()});
    } else if (!IsDistorted(*first.measurement)) {
      winners.push_back({std::string(first.key), *first.environment});
    }
  }
  return winners;
}

using Winners = std::vector<const SideWinner*>;

// Pairs and sends the winners of one problem after another.
class DiffSender {
 public:
  DiffSender(double noise_percent, ReplySink<v1::DiffRows> send)
      : noise_percent_(noise_percent), send_(send) {}

  // Between archs or devices, each side's fastest stands for it.
  absl::Status AddBest(const Winners& before, const Winners& after) {
    return Add(Fastest(before), Fastest(after));
  }

  // The same environment pairs first, then the same hardware, so that a new
  // toolchain cannot hide a regression.
  absl::Status AddPaired(Winners before, Winners after) {
    const auto same_environment = [](const SideWinner& each) {
      return each.environment.id();
    };
    const auto same_hardware = [](const SideWinner& each) {
      return absl::StrCat(each.environment.effective_units(), " ",
                          each.environment.proto().device());
    };
    RETURN_IF_ERROR(PairBy(same_environment, before, after));
    RETURN_IF_ERROR(PairBy(same_hardware, before, after));
    for (const SideWinner* each : before) RETURN_IF_ERROR(Add(each, nullptr));
    for (const SideWinner* each : after) RETURN_IF_ERROR(Add(nullptr, each));
    return absl::OkStatus();
  }

  absl::Status Finish() {
    message_.set_same(same_);
    return send_(message_);
  }

 private:
  static const SideWinner* Fastest(const Winners& winners) {
    const auto rank = [](const SideWinner* each) {
      return std::tuple(each->config.empty(), each->time_us == 0,
                        each->time_us);
    };
    return winners.empty()
               ? nullptr
               : *std::min_element(winners.begin(), winners.end(),
                                   [&](const auto* a, const auto* b) {
                                     return rank(a) < rank(b);
                                   });
  }

  // Sends the pairs, and leaves the rest.
  absl::Status PairBy(absl::FunctionRef<std::string(const SideWinner&)> label,
                      Winners& before, Winners& after) {
    std::multimap<std::string, const SideWinner**> unpaired;
    for (const SideWinner*& each : before)
      unpaired.emplace(label(*each), &each);
    for (const SideWinner*& each : after) {
      const auto partner = unpaired.find(label(*each));
      if (partner == unpaired.end()) continue;
      RETURN_IF_ERROR(Add(std::exchange(*partner->second, nullptr),
                          std::exchange(each, nullptr)));
      unpaired.erase(partner);
    }
    std::erase(before, nullptr);
    std::erase(after, nullptr);
    return absl::OkStatus();
  }

  static void Describe(const SideWinner& winner, v1::DiffRow::Result& result) {
    KeyParts::Decode(winner.key).ToProto(*result.mutable_key());
    *result.mutable_environment() = winner.environment.proto();
    result.set_config(winner.config);
    result.set_time_us(winner.time_us);
  }

  absl::Status Add(const SideWinner* before, const SideWinner* after) {
    if (before != nullptr && before->config.empty()) before = nullptr;
    if (before == nullptr && (after == nullptr || after->config.empty()))
      return absl::OkStatus();
    const bool both_timed = before != nullptr && after != nullptr &&
                            before->time_us > 0 && after->time_us > 0;
    // Rounded, so that 10 us to 11 us is exactly 10%.
    const double percent =
        both_timed
            ? std::round(1e8 * (after->time_us / before->time_us - 1)) / 1e6
            : 0;
    const v1::Change change = before == nullptr           ? v1::CHANGE_ADDED
                              : after == nullptr          ? v1::CHANGE_REMOVED
                              : after->config.empty()     ? v1::CHANGE_FAILED
                              : percent > noise_percent_  ? v1::CHANGE_SLOWER
                              : percent < -noise_percent_ ? v1::CHANGE_FASTER
                              : before->config != after->config
                                  ? v1::CHANGE_CONFIG
                                  : v1::CHANGE_SAME;
    if (change == v1::CHANGE_SAME) {
      ++same_;
      return absl::OkStatus();
    }
    v1::DiffRow& row = *message_.add_rows();
    row.set_change(change);
    row.set_percent(percent);
    if (before != nullptr) Describe(*before, *row.mutable_old_result());
    if (after != nullptr) Describe(*after, *row.mutable_new_result());
    bytes_ += row.ByteSizeLong();
    if (bytes_ < limits::kPieceBytes) return absl::OkStatus();
    bytes_ = 0;
    return send_(std::exchange(message_, {}));
  }

  const double noise_percent_;
  const ReplySink<v1::DiffRows> send_;
  v1::DiffRows message_;
  size_t bytes_ = 0;
  uint64_t same_ = 0;
};

}  // namespace

absl::Status Diff(const Engine& engine, const EntryTable& entries,
                  const Caller& caller, const v1::DiffRequest& request,
                  ReplySink<v1::DiffRows> send) {
  if (!(request.noise_percent() >= 0))
    return BadInput("the noise is a percentage from 0 up");
  ASSIGN_OR_RETURN(const std::vector<SideWinner> before,
                   ReadSide(engine, entries, caller, request.old_side()));
  ASSIGN_OR_RETURN(const std::vector<SideWinner> after,
                   ReadSide(engine, entries, caller, request.new_side()));
  const v1::EntryFilter& a = request.old_side().filter();
  const v1::EntryFilter& b = request.new_side().filter();
  const bool across_hardware = a.arch() != b.arch() ||
                               a.device() != b.device() ||
                               a.compute_units() != b.compute_units();
  // A key's arch comes last, so that dropping it keeps the order.
  const auto problem_of = [&](const SideWinner& each) {
    return absl::string_view(each.key).substr(
        0, across_hardware ? each.key.rfind('\0') + 1 : each.key.size());
  };

  DiffSender sender(request.noise_percent(), send);
  auto x = before.begin();
  auto y = after.begin();
  while (x != before.end() || y != after.end()) {
    const absl::string_view problem =
        x == before.end()  ? problem_of(*y)
        : y == after.end() ? problem_of(*x)
                           : std::min(problem_of(*x), problem_of(*y));
    Winners old_winners;
    Winners new_winners;
    for (; x != before.end() && problem_of(*x) == problem; ++x)
      old_winners.push_back(&*x);
    for (; y != after.end() && problem_of(*y) == problem; ++y)
      new_winners.push_back(&*y);
    RETURN_IF_ERROR(across_hardware
                        ? sender.AddBest(old_winners, new_winners)
                        : sender.AddPaired(old_winners, new_winners));
  }
  return sender.Finish();
}

}  // namespace tunebank
