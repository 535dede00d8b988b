#include "client/formats/exporting.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "proto/measurement.h"
#include "proto/signature.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// Leaves the pinned ones, if any. InvalidArgument unless those left agree.
absl::Status SettleByPins(const std::set<const v1::Measurement*>& pinned,
                          std::vector<const ResultRow*>& rivals) {
  const auto is_unpinned = [&](const ResultRow* row) {
    return !pinned.contains(row->measurement);
  };
  if (!std::all_of(rivals.begin(), rivals.end(), is_unpinned))
    std::erase_if(rivals, is_unpinned);
  const auto describe = [](const ResultRow* row) {
    return absl::StrCat(Describe(KeyParts::Decode(row->key)), " [",
                        Describe(row->environment->proto()), "]");
  };
  for (const ResultRow* row : rivals) {
    if (row->measurement->config() != rivals[0]->measurement->config())
      return BadInput(describe(rivals[0]), " and ", describe(row),
                      " would take one place in a file; choose with --arch, "
                      "--device, --toolchain or --exact, or pin one");
  }
  return absl::OkStatus();
}

}  // namespace

void SortAsPushed(std::vector<const ResultRow*>& rows) {
  std::sort(rows.begin(), rows.end(),
            [](const ResultRow* a, const ResultRow* b) {
              return PushedBefore(*a, *b);
            });
}

absl::StatusOr<std::vector<const ResultRow*>> WinnersBySlot(
    const BundleContent& bundle, const Format& format, Slots slots,
    SlotOf slot_of) {
  absl::flat_hash_set<absl::string_view> native_paths;
  for (const BundleFile& file : bundle.files) {
    if (file.format == format.name) native_paths.insert(file.path);
  }
  absl::flat_hash_map<std::string, std::vector<const ResultRow*>> rivals;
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
    rivals[slot_of(*best)].push_back(best);
  }
  std::vector<const ResultRow*> rows;
  for (auto& [slot, each] : rivals) {
    if (slot.empty() || filled.contains(slot)) continue;
    if (bundle.pinned.has_value())
      RETURN_IF_ERROR(SettleByPins(*bundle.pinned, each));
    rows.push_back(*std::min_element(
        each.begin(), each.end(), [](const ResultRow* a, const ResultRow* b) {
          return RanksBefore(*a->measurement, *b->measurement);
        }));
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
