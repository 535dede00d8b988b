#include "server/core/neighbours.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/signature.h"
#include "server/core/catalog.h"
#include "storage/records.h"
#include "util/text.h"

namespace tunebank {
namespace {

// In doublings of a size. docs/misses.md says how they were chosen.
constexpr double kOtherValue = 2;
constexpr double kOtherDevice = 1;
constexpr double kOtherToolchain = 0.5;
constexpr double kOtherArch = 3;
constexpr double kOtherVendor = 3;

// Removes a number from the start of `text`, and returns its logarithm.
double TakeSize(absl::string_view& text) {
  double size = 0;
  for (; !text.empty() && absl::ascii_isdigit(text.front());
       text.remove_prefix(1))
    size = std::min(size * 10 + (text.front() - '0'), 1e30);
  return std::log2(std::max(size, 0.5));
}

// Values that differ only in their sizes, like "f16:64x128" and "f16:64x256",
// are as far apart as those. Digits within a word, as in "f16", are no size.
double ValueDistance(absl::string_view a, absl::string_view b) {
  double distance = 0;
  bool in_word = false;
  bool after_size = false;
  while (!a.empty() && !b.empty()) {
    if (!in_word && absl::ascii_isdigit(a.front()) &&
        absl::ascii_isdigit(b.front())) {
      distance += std::abs(TakeSize(a) - TakeSize(b));
      after_size = true;
      continue;
    }
    if (a.front() != b.front()) return kOtherValue;
    in_word =
        absl::ascii_isalnum(a.front()) && !(after_size && a.front() == 'x');
    after_size = false;
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return a.empty() && b.empty() ? distance : kOtherValue;
}

// Visits each field whose values differ. An absent value is empty.
void ForEachDifference(
    const Fields& stored, const Fields& wanted,
    absl::FunctionRef<void(const std::string& name, absl::string_view stored,
                           absl::string_view wanted)>
        visit) {
  auto a = stored.begin();
  auto b = wanted.begin();
  while (a != stored.end() || b != wanted.end()) {
    if (b == wanted.end() || (a != stored.end() && a->first < b->first)) {
      visit(a->first, a->second, "");
      ++a;
    } else if (a == stored.end() || b->first < a->first) {
      visit(b->first, "", b->second);
      ++b;
    } else {
      if (a->second != b->second) visit(a->first, a->second, b->second);
      ++a;
      ++b;
    }
  }
}

Fields FieldsOf(const KeyParts& key) {
  return ParseFields(key.signature).value_or(Fields());
}

double ArchDistance(absl::string_view a, absl::string_view b) {
  return (a == b ? 0 : kOtherArch + kOtherDevice) +
         (a.substr(0, 2) == b.substr(0, 2) ? 0 : kOtherVendor);
}

struct NearKey {
  double distance;
  double signature_distance;
  std::string key;

  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm.
  auto operator<=>(const NearKey&) const = default;
};

}  // namespace

absl::StatusOr<std::vector<NearEntry>> FindNearEntries(
    const Reader& reader, const EntryTable& entries, const Caller& caller,
    absl::string_view producer, absl::string_view kernel,
    const Selector& wanted, size_t key_count) {
  const KeyParts wanted_key = wanted.key().parts();
  const Fields wanted_fields = FieldsOf(wanted_key);
  std::priority_queue<NearKey> nearest;  // The farthest of them on top.
  RETURN_IF_ERROR(entries.Scan(
      caller.name_space, absl::StrCat(producer, kSeparator, kernel, kSeparator),
      "",
      [&](absl::string_view /*position*/, const KeyParts& key,
          EntryTable::RecordLoader /*load*/) {
        double apart = 0;
        ForEachDifference(
            FieldsOf(key), wanted_fields,
            [&](const std::string& /*name*/, absl::string_view a,
                absl::string_view b) { apart += ValueDistance(a, b); });
        const double distance = apart + ArchDistance(key.arch, wanted_key.arch);
        if (nearest.size() == key_count && distance >= nearest.top().distance)
          return true;
        nearest.push({distance, apart, key.Encoded()});
        if (nearest.size() > key_count) nearest.pop();
        return true;
      }));

  std::map<std::string, NearKey> by_key;
  for (; !nearest.empty(); nearest.pop())
    by_key.emplace(nearest.top().key, nearest.top());
  std::vector<std::string> keys;
  keys.reserve(by_key.size());
  for (const auto& each : by_key) keys.push_back(each.first);
  std::vector<NearEntry> found;
  RETURN_IF_ERROR(EntryTable::ReadMany(
      reader, caller.name_space, keys, [&](size_t i, const KeyRecord& record) {
        const NearKey& key = by_key.at(keys[i]);
        const bool same_arch =
            KeyParts::Decode(key.key).arch == wanted_key.arch;
        for (const EntryRecord& entry : record.entries()) {
          Fit fit = FitOf(Environment::FromCanonical(entry.environment()),
                          wanted.environment());
          const double distance =
              key.distance +
              (fit.same_hardware || !same_arch ? 0 : kOtherDevice) +
              (fit.same_toolchain && fit.meets_requirements ? 0
                                                            : kOtherToolchain);
          found.push_back({key.key, entry, std::move(fit),
                           key.signature_distance, distance});
        }
      }));
  std::stable_sort(found.begin(), found.end(),
                   [](const NearEntry& a, const NearEntry& b) {
                     return a.distance < b.distance;
                   });
  return found;
}

v1::Neighbour DescribeNeighbour(const NearEntry& near, const Selector& wanted) {
  const KeyParts key = KeyParts::Decode(near.key);
  const KeyParts asked = wanted.key().parts();
  v1::Neighbour neighbour;
  v1::Entry& entry = *neighbour.mutable_entry() = Summarize(key, near.record);
  if (entry.has_winner())
    entry.mutable_winner()->mutable_measurement()->clear_candidates();
  neighbour.set_distance(near.distance);
  const auto compare = [&](absl::string_view name, absl::string_view stored,
                           absl::string_view other) {
    if (stored == other) return;
    neighbour.add_differences(
        absl::StrCat(name, ": stored ", stored.empty() ? "nothing" : stored,
                     ", asked ", other.empty() ? "nothing" : other));
  };
  compare("producer", key.producer, asked.producer);
  compare("kernel", key.kernel, asked.kernel);
  ForEachDifference(FieldsOf(key), FieldsOf(asked), compare);
  compare("arch", key.arch, asked.arch);
  for (const std::string& difference : near.fit.differences)
    neighbour.add_differences(difference);
  if (!entry.has_winner()) {
    neighbour.add_differences(
        near.record.revoked_by() != 0
            ? absl::StrCat("its results are revoked, by act ",
                           near.record.revoked_by())
        : !near.record.failed().empty()
            ? "every config that was tried has failed"
        : !near.record.offers().empty() ? "its times are distorted"
                                        : "it has only traces");
  }
  return neighbour;
}

}  // namespace tunebank
