// Random puts, pushes, lookups and restarts against a real server, compared
// with a plain restatement of docs/model.md that shares no code with it.

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <tuple>

#include "client/cpp/bundle.h"
#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

struct ModelPlace {
  int shape;
  std::string arch;
  std::string device;
  uint32_t units;
  std::string triton;
  bool operator<(const ModelPlace& other) const {
    return std::tie(shape, arch, device, units, triton) <
           std::tie(other.shape, other.arch, other.device, other.units,
                    other.triton);
  }

  Selector ToSelector(bool required = false) const {
    Selector::Spec spec = {.signature = absl::StrCat("M=", shape),
                           .arch = arch,
                           .device = device,
                           .compute_units = units};
    if (!triton.empty())
      (required ? spec.required : spec.toolchain)["triton"] = triton;
    return Gemm(spec);
  }

  std::map<std::string, std::string> Facts() const {
    const std::map<std::string, uint32_t> table = {{"NVIDIA H20", 78},
                                                   {"NVIDIA H200", 132}};
    const uint32_t count =
        units == 0 && table.contains(device) ? table.at(device) : units;
    std::map<std::string, std::string> facts = {
        {"device", device},
        {"units", count == 0 ? "" : absl::StrCat(count)},
        {"triton", triton}};
    std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
    return facts;
  }
};

struct ModelRow {
  ModelPlace place;
  bool required;
  std::string config;
  double time;
  bool failed;
};

using ModelResult = std::tuple<std::string, double, bool>;
ModelResult ResultOf(const ModelRow& row) {
  return {row.config, row.time, row.failed};
}

class Model {
 public:
  // Returns the number of rows with each verdict. A push takes the place of the
  // one before.
  std::map<v1::Verdict, int> Write(const std::vector<ModelRow>& rows,
                                   v1::Mode mode, bool is_push) {
    std::map<ModelPlace, std::vector<ModelRow>> by_entry;
    for (const ModelRow& row : rows) by_entry[row.place].push_back(row);
    for (auto& [place, entry] : entries_) {
      if (!is_push || by_entry.contains(place)) continue;
      std::erase_if(entry.writes,
                    [](const auto& each) { return each.is_push; });
      entry.Replay();
    }
    std::erase_if(entries_,
                  [](const auto& each) { return each.second.writes.empty(); });
    std::map<v1::Verdict, int> verdicts;
    for (auto& [place, own] : by_entry) {
      ModelEntry& entry = entries_[place];
      const std::optional<ModelRow> before = entry.Winner();
      std::sort(own.begin(), own.end(), [](const auto& a, const auto& b) {
        return std::tuple(a.failed, a.time == 0, a.time, a.config) <
               std::tuple(b.failed, b.time == 0, b.time, b.config);
      });
      const auto best = std::find_if(
          own.begin(), own.end(), [&rows = own](const ModelRow& row) {
            return std::none_of(
                rows.begin(), rows.end(), [&](const ModelRow& other) {
                  return other.failed && other.config == row.config;
                });
          });
      if (best != own.end()) std::rotate(own.begin(), best, best + 1);
      entry.Add({mode, is_push, own});
      for (const ModelRow& row : own)
        entry.required |= row.required && !place.triton.empty();
      for (const ModelRow& row : own) {
        const bool is_new_winner =
            &row == own.data() && (!before || before->config != row.config);
        ++verdicts[entry.barred.contains(row.config) ? v1::VERDICT_REJECTED
                   : row.config != entry.Winner()->config
                       ? v1::VERDICT_OUTRANKED
                   : !is_new_winner ? v1::VERDICT_UNCHANGED
                   : before         ? v1::VERDICT_REPLACED
                                    : v1::VERDICT_ADDED];
      }
    }
    return verdicts;
  }

  std::pair<v1::Match, std::string> Lookup(const ModelPlace& wanted) const {
    std::map<int, std::set<std::string>> configs_by_agreement;
    for (const auto& [place, entry] : entries_) {
      if (place.shape != wanted.shape || place.arch != wanted.arch ||
          !entry.Winner())
        continue;
      if (!(place < wanted) && !(wanted < place))
        return {v1::MATCH_EXACT, entry.Winner()->config};
      if (entry.required && place.triton != wanted.triton) continue;
      if (entries_.contains(wanted) &&
          entries_.at(wanted).barred.contains(entry.Winner()->config))
        continue;
      if (const std::optional<int> count = Agreements(place, wanted)) {
        configs_by_agreement[*count].insert(entry.Winner()->config);
      }
    }
    if (configs_by_agreement.empty()) return {v1::MATCH_MISS, ""};
    const std::set<std::string>& best = configs_by_agreement.rbegin()->second;
    if (best.size() > 1) return {v1::MATCH_AMBIGUOUS, ""};
    return {v1::MATCH_COMPATIBLE, *best.begin()};
  }

  size_t size() const { return entries_.size(); }

 private:
  struct ModelWrite {
    v1::Mode mode;
    bool is_push;
    std::vector<ModelRow> rows;  // Best first.
  };

  struct ModelEntry {
    const std::optional<ModelRow>& Winner() const { return winner; }

    void Add(const ModelWrite& write) {
      const auto same = std::find_if(
          writes.begin(), writes.end(), [&](const ModelWrite& each) {
            return each.is_push == write.is_push &&
                   ResultOf(each.rows[0]) == ResultOf(write.rows[0]);
          });
      if (write.is_push && writes.size() == 1 && writes[0].is_push)
        required = false;
      if (same != writes.end() && write.mode != v1::MODE_REPLACE) {
        same->rows = write.rows;
      } else {
        std::erase_if(writes, [&](const auto& each) {
          return each.is_push && write.is_push;
        });
        writes.push_back(write);
      }
      Replay();
    }

    void Replay() {
      winner.reset();
      barred.clear();
      for (const ModelWrite& write : writes) {
        for (const ModelRow& row : write.rows) {
          if (row.failed) barred.insert(row.config);
        }
      }
      std::set<ModelResult> seen;
      for (const ModelWrite& write : writes) {
        const auto best = std::find_if(
            write.rows.begin(), write.rows.end(),
            [&](const auto& row) { return !barred.contains(row.config); });
        if (best == write.rows.end()) continue;
        if (!winner || write.mode == v1::MODE_REPLACE ||
            (write.mode == v1::MODE_IMPROVE &&
             !seen.contains(ResultOf(*best)) &&
             (winner->time == 0 ||
              (best->time != 0 && best->time < 0.95 * winner->time)))) {
          winner = *best;
        }
        for (const ModelRow& row : write.rows) seen.insert(ResultOf(row));
      }
    }

    std::vector<ModelWrite> writes;
    std::set<std::string> barred;
    std::optional<ModelRow> winner;
    bool required = false;
  };

  // Unset if the two are not compatible.
  static std::optional<int> Agreements(const ModelPlace& a,
                                       const ModelPlace& b) {
    const auto ours = a.Facts();
    const auto theirs = b.Facts();
    int agreements = 0;
    bool shares_hardware = false;
    for (const auto& [name, value] : ours) {
      if (!theirs.contains(name)) continue;
      const std::string& other = theirs.at(name);
      if (!(value + ".").starts_with(other + ".") &&
          !(other + ".").starts_with(value + ".")) {
        return std::nullopt;
      }
      ++agreements;
      shares_hardware |= name != "triton";
    }
    const auto has_hardware = [](const ModelPlace& p) {
      return !p.device.empty() || p.units != 0;
    };
    if (has_hardware(a) && has_hardware(b) && !shares_hardware)
      return std::nullopt;
    return agreements;
  }

  std::map<ModelPlace, ModelEntry> entries_;
};

class ModelTest : public testing::TestWithParam<int> {
 protected:
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  ModelPlace RandomPlace() {
    return {Pick({1, 2, 3}), Pick({"sm90", "gfx1250"}),
            Pick({"", "NVIDIA H20", "NVIDIA H200", "Unlisted"}),
            Pick({0U, 0U, 78U}), Pick({"", "3.6", "3.6.0", "3.7"})};
  }

  ModelRow RandomRow(const ModelPlace& place) {
    return {place, random_() % 30 == 0, Pick({"a", "b", "c", "d"}),
            Pick({0.0, 90.0, 96.0, 100.0, 200.0}), random_() % 12 == 0};
  }

  static TestRow ToTestRow(const ModelRow& row) {
    return {row.place.ToSelector(row.required),
            Measured(row.config, row.time,
                     row.failed ? v1::OUTCOME_FAILED : v1::OUTCOME_OK)};
  }

  v1::Mode RandomMode() {
    return Pick(
        {v1::MODE_IMPROVE, v1::MODE_IMPROVE, v1::MODE_KEEP, v1::MODE_REPLACE});
  }

  void RandomPut() {
    const ModelRow row = RandomRow(RandomPlace());
    const v1::Mode mode = RandomMode();
    const auto [selector, measurement] = ToTestRow(row);
    ASSERT_EQ(
        model_.Write({row}, mode,
                     /*is_push=*/false)[server_.Put(selector, measurement, mode)
                                            .verdict()],
        1);
  }

  void RandomPush() {
    std::vector<ModelRow> rows;
    for (size_t i = random_() % 6; i > 0; --i) {
      const ModelPlace place = RandomPlace();
      for (size_t j = random_() % 3; j < 3; ++j)
        rows.push_back(RandomRow(place));
    }
    std::vector<TestRow> sent;
    std::transform(rows.begin(), rows.end(), std::back_inserter(sent),
                   ToTestRow);
    v1::PushBundleRequest::Header header;
    header.mutable_options()->set_mode(RandomMode());
    header.set_dry_run(random_() % 5 == 0);
    const v1::PushBundleResponse reply = server_.Push(sent, header).value();

    Model copy = header.dry_run() ? model_ : Model();
    auto verdicts = (header.dry_run() ? copy : model_)
                        .Write(rows, header.options().mode(), /*is_push=*/true);
    const v1::Counts& counts = reply.counts();
    ASSERT_THAT((std::vector{counts.read(), counts.added(), counts.replaced(),
                             counts.unchanged(), counts.outranked(),
                             counts.rejected()}),
                ElementsAre(rows.size(), verdicts[v1::VERDICT_ADDED],
                            verdicts[v1::VERDICT_REPLACED],
                            verdicts[v1::VERDICT_UNCHANGED],
                            verdicts[v1::VERDICT_OUTRANKED],
                            verdicts[v1::VERDICT_REJECTED]));
    if (!header.dry_run()) versions_[reply.bundle().version()] = rows;
  }

  void RandomLookup() {
    const ModelPlace place = RandomPlace();
    const v1::Answer answer = server_.Get(place.ToSelector());
    ASSERT_EQ(std::pair(answer.match(), answer.config()), model_.Lookup(place));
    matches_seen_.insert(answer.match());
  }

  // Each version must answer as a store that was given nothing else would.
  void CheckBundles() {
    for (const auto& [version, rows] : versions_) {
      const Bundle bundle =
          Bundle::Fetch(server_.connection(), TestBundle(version)).value();
      Model alone;
      alone.Write(rows, v1::MODE_IMPROVE, /*is_push=*/true);
      for (const ModelRow& row : rows) {
        for (const ModelPlace& place :
             {row.place, ModelPlace{row.place.shape, row.place.arch}}) {
          const v1::Answer answer = bundle.Lookup(place.ToSelector());
          ASSERT_EQ(std::pair(answer.match(), answer.config()),
                    alone.Lookup(place));
          ASSERT_EQ(bundle.FindConfig(place.ToSelector()), answer.config());
        }
      }
    }
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  TestServer server_;
  Model model_;
  std::map<uint32_t, std::vector<ModelRow>> versions_;
  std::set<v1::Match> matches_seen_;
};

TEST_P(ModelTest, TheServerAgreesWithTheModel) {
  for (int step = 1; step <= 1500 && !HasFailure(); ++step) {
    SCOPED_TRACE(absl::StrCat("step ", step));
    const size_t choice = random_() % 10;
    if (choice < 2) RandomPut();
    if (choice == 2) RandomPush();
    if (choice > 2) RandomLookup();
    if (step % 700 == 0) {
      server_.Stop();
      server_.Start();
    }
  }
  CheckBundles();
  EXPECT_EQ(server_.connection().Call(v1::GetStatsRequest())->entries(),
            model_.size());
  EXPECT_THAT(matches_seen_,
              ElementsAre(v1::MATCH_MISS, v1::MATCH_AMBIGUOUS, v1::MATCH_EXACT,
                          v1::MATCH_COMPATIBLE));
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(1, 6));

}  // namespace
}  // namespace tunebank
