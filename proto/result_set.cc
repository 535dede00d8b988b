#include "proto/result_set.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "proto/limits.h"
#include "proto/measurement.h"
#include "util/errors.h"
#include "util/status_macros.h"
#include "util/threads.h"

namespace tunebank {
namespace {

bool RowBefore(const ResultRow& a, const ResultRow& b) {
  if (const int order = a.key.compare(b.key); order != 0) return order < 0;
  if (a.environment->id() != b.environment->id()) {
    return a.environment->id() < b.environment->id();
  }
  if (RanksBefore(*a.measurement, *b.measurement)) return true;
  if (RanksBefore(*b.measurement, *a.measurement)) return false;
  return PushedBefore(a, b);
}

template <typename Predicate>
ResultRows TakeWhile(ResultRows& rows, Predicate belongs) {
  const ResultRows taken = rows.first(
      std::find_if_not(rows.begin() + 1, rows.end(), belongs) - rows.begin());
  rows.remove_prefix(taken.size());
  return taken;
}

}  // namespace

bool PushedBefore(const ResultRow& a, const ResultRow& b) {
  const auto place = [](const ResultRow& row) {
    return std::tuple(absl::string_view(*row.file), row.measurement->line(),
                      row.arrival);
  };
  return place(a) < place(b);
}

absl::Status ResultSet::Add(v1::ResultGroups results, absl::string_view file) {
  for (v1::ResultGroup& group : *results.mutable_groups()) {
    if (!group.rows().empty())
      RETURN_IF_ERROR(AddGroup(std::move(group), file));
  }
  return absl::OkStatus();
}

absl::Status ResultSet::AddGroup(v1::ResultGroup group,
                                 absl::string_view file) {
  if (rows_.size() + group.rows_size() > limits::kBundleRows) {
    return BadInput("a bundle may hold ", limits::kBundleRows, " rows at most");
  }
  absl::StatusOr<Environment> environment =
      Environment::Create(group.environment(), group.arch());
  RETURN_IF_ERROR(At(file, environment.status()));
  std::vector<Key> keys;
  keys.reserve(group.rows_size());
  for (v1::ResultGroup::Row& row : *group.mutable_rows()) {
    absl::StatusOr<Key> key = Key::Create(
        {group.producer(), group.kernel(), row.signature(), group.arch()});
    const absl::Status status =
        key.ok() ? Canonicalize(*row.mutable_measurement()) : key.status();
    if (!status.ok()) {
      return At(absl::StrCat(file, ":", row.measurement().line()), status);
    }
    keys.push_back(*std::move(key));
  }

  const Group& kept =
      groups_.emplace_back(Group{std::move(group), std::string(file),
                                 *std::move(environment), std::move(keys)});
  for (int i = 0; i < kept.message.rows_size(); ++i) {
    rows_.push_back({kept.keys[i].encoded(), &kept.environment,
                     &kept.message.rows(i).measurement(), &kept.file,
                     rows_.size()});
  }
  return absl::OkStatus();
}

void ResultSet::Sort() {
  constexpr size_t kRowsPerThread = 10'000;
  const ParallelRuns runs(rows_.size(), kRowsPerThread);
  std::vector<ResultRow*> ends(runs.count());
  runs.ForEach([&](size_t run, size_t first, size_t size) {
        ends[run] = rows_.data() + first + size;
        std::stable_sort(rows_.data() + first, ends[run], RowBefore);
        return absl::OkStatus();
      })
      .IgnoreError();
  for (size_t run = 1; run < ends.size(); ++run)
    std::inplace_merge(rows_.data(), ends[run - 1], ends[run], RowBefore);
}

std::vector<ResultRow> MergeRows(ResultRows a, ResultRows b) {
  std::vector<ResultRow> merged(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), merged.begin(), RowBefore);
  return merged;
}

ResultRows TakeKey(ResultRows& rows) {
  const ResultRow& first = rows.front();
  return TakeWhile(rows,
                   [&](const ResultRow& row) { return row.key == first.key; });
}

ResultRows TakeEntry(ResultRows& rows) {
  const ResultRow& first = rows.front();
  return TakeWhile(rows, [&](const ResultRow& row) {
    return row.key == first.key &&
           row.environment->id() == first.environment->id();
  });
}

const ResultRow* BestRow(ResultRows entry) {
  absl::flat_hash_set<uint64_t> failed;
  for (const ResultRow& row : entry) {
    ForEachFailedConfig(*row.measurement, [&](absl::string_view config) {
      failed.insert(ConfigHash(config));
    });
  }
  for (const ResultRow& row : entry) {
    if ((failed.empty() ||
         !failed.contains(ConfigHash(row.measurement->config()))) &&
        !IsDistorted(*row.measurement)) {
      return &row;
    }
  }
  return nullptr;
}

}  // namespace tunebank
