#include "client/formats/exporting.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "proto/measurement.h"
#include "proto/signature.h"
#include "util/errors.h"

namespace tunebank {

void SortAsPushed(std::vector<const ResultRow*>& rows) {
  std::sort(rows.begin(), rows.end(),
            [](const ResultRow* a, const ResultRow* b) {
              return PushedBefore(*a, *b);
            });
}

std::vector<const ResultRow*> WinnersBySlot(const BundleContent& bundle,
                                            const Format& format, Slots slots,
                                            SlotOf slot_of) {
  absl::flat_hash_set<absl::string_view> native_paths;
  for (const BundleFile& file : bundle.files) {
    if (file.format == format.name) native_paths.insert(file.path);
  }
  absl::flat_hash_map<std::string, const ResultRow*> winners;
  absl::flat_hash_set<std::string> filled;
  for (ResultRows rows = bundle.results.rows(); !rows.empty();) {
    const ResultRows entry = TakeEntry(rows);
    if (KeyParts::Decode(entry.front().key).producer != format.name) continue;
    for (const ResultRow& row : entry) {
      if (slots == Slots::kAddedOnly && native_paths.contains(*row.file)) {
        filled.insert(slot_of(row));
      }
    }
    const ResultRow* best = BestRow(entry);
    if (best == nullptr) continue;
    const ResultRow*& winner = winners[slot_of(*best)];
    if (winner == nullptr ||
        RanksBefore(*best->measurement, *winner->measurement)) {
      winner = best;
    }
  }
  std::vector<const ResultRow*> rows;
  for (const auto& [slot, row] : winners) {
    if (!filled.contains(slot)) rows.push_back(row);
  }
  SortAsPushed(rows);
  return rows;
}

std::vector<BundleFile> NativeFiles(const BundleContent& bundle,
                                    const Format& format) {
  std::vector<BundleFile> files;
  std::copy_if(
      bundle.files.begin(), bundle.files.end(), std::back_inserter(files),
      [&](const BundleFile& file) { return file.format == format.name; });
  return files;
}

std::string UnusedPath(const std::vector<BundleFile>& files,
                       absl::string_view stem, absl::string_view extension) {
  absl::flat_hash_set<absl::string_view> used;
  for (const BundleFile& file : files) used.insert(file.path);
  for (int number = 0;; ++number) {
    std::string path = absl::StrCat(stem, number, extension);
    if (!used.contains(path)) return path;
  }
}

std::string SignatureField(const ResultRow& row, absl::string_view name) {
  for (auto& [field, value] :
       ParseFields(KeyParts::Decode(row.key).signature).value_or(Fields())) {
    if (field == name) return std::move(value);
  }
  return "";
}

absl::Status CheckNothingRequired(const ResultRow& row) {
  for (const v1::Fact& fact : row.environment->proto().facts()) {
    if (fact.required()) {
      return BadInput("it requires ", fact.name(),
                      ", which this format cannot state");
    }
  }
  return absl::OkStatus();
}

absl::Status AtRow(const ResultRow& row, const absl::Status& status) {
  if (row.file->empty()) return At(Describe(KeyParts::Decode(row.key)), status);
  if (status.ok()) return status;
  return At(absl::StrCat(*row.file, ":", row.measurement->line()), status);
}

}  // namespace tunebank
