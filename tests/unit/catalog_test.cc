#include <algorithm>
#include <functional>
#include <random>

#include "absl/time/clock.h"
#include "tests/unit/test_server.h"

namespace tunebank {
namespace {

class CatalogTest : public testing::Test {
 protected:
  CatalogTest() {
    EXPECT_TRUE(
        server_
            .Push({{Gemm({.signature = "M=1,N=8", .device = "NVIDIA H20"}),
                    Measured("h20")},
                   {Gemm({.signature = "M=1,N=8", .device = "NVIDIA H200"}),
                    Measured("h200")},
                   {Gemm({.signature = "M=12,N=8", .arch = "gfx1250"}),
                    Measured("m12")},
                   {Gemm({.kernel = "gemm2", .signature = "KM=1"}),
                    Measured("gemm2")},
                   {Gemm({.producer = "vllm", .signature = "M=1"}),
                    Measured("vllm")}})
            .ok());
  }

  // Reads the listing one key a page.
  std::vector<std::string> Configs(
      const std::function<void(v1::EntryFilter&)>& set_filter) {
    v1::ListEntriesRequest request;
    set_filter(*request.mutable_filter());
    request.mutable_page()->set_size(1);
    std::vector<std::string> configs;
    do {
      const v1::ListEntriesResponse page =
          server_.connection().Call(request).value();
      for (const v1::Entry& entry : page.entries()) {
        configs.push_back(entry.winner().measurement().config());
      }
      request.mutable_page()->set_token(page.next_page_token());
    } while (!request.page().token().empty());
    return configs;
  }

  TestServer server_;
};

TEST_F(CatalogTest, FiltersHoldAcrossPages) {
  EXPECT_THAT(Configs([](auto&) {}),
              ElementsAre("h20", "h200", "m12", "gemm2", "vllm"));
  EXPECT_THAT(Configs([](auto& f) { f.set_producer("vllm"); }),
              ElementsAre("vllm"));
  EXPECT_THAT(Configs([](auto& f) { f.set_kernel("gemm2"); }),
              ElementsAre("gemm2"));
  EXPECT_THAT(Configs([](auto& f) {
                f.set_producer("custom");
                f.set_kernel("gemm");
              }),
              ElementsAre("h20", "h200", "m12"));
  EXPECT_THAT(Configs([](auto& f) { f.set_signature("M=1"); }),
              ElementsAre("h20", "h200", "vllm"));
  EXPECT_THAT(Configs([](auto& f) { f.set_arch("hip:gfx1250"); }),
              ElementsAre("m12"));
  EXPECT_THAT(Configs([](auto& f) { f.set_device("NVIDIA_H20"); }),
              ElementsAre("h20"));
  EXPECT_THAT(Configs([](auto& f) { f.set_compute_units(132); }),
              ElementsAre("h200"));
  EXPECT_THAT(Configs([](auto& f) { f.set_text("GEMM nvidia_h200"); }),
              ElementsAre("h200"));
}

TEST_F(CatalogTest, AnExactFilterSparesEntriesThatStateMore) {
  const auto exactly = [&](const char* signature, const char* device) {
    return Configs([&](auto& f) {
      f.set_signature(signature);
      f.set_device(device);
      f.set_exact(true);
    });
  };
  EXPECT_THAT(exactly("M=1", ""), ElementsAre("vllm"));
  EXPECT_THAT(exactly("M=1,N=8", ""), IsEmpty());
  EXPECT_THAT(exactly("M=1,N=8", "NVIDIA H20"), ElementsAre("h20"));
}

TEST_F(CatalogTest, ASearchPassesOverMostEntriesAndNeverOverAMatch) {
  std::mt19937_64 random(7);
  const auto new_row = [&] {
    const std::string hash =
        absl::StrCat(absl::Hex(random(), absl::kZeroPad16));
    return TestRow{Gemm({.signature = "hash=" + hash}), Measured(hash)};
  };
  std::vector<TestRow> rows;
  std::generate_n(std::back_inserter(rows), 20'000, new_row);
  ASSERT_OK(server_.Push(rows).status());
  const auto search = [&](const TestRow& row, uint32_t effort) {
    v1::ListEntriesRequest request;
    request.mutable_filter()->set_text(row.measurement.config().substr(2));
    request.mutable_page()->set_effort(effort);
    return server_.connection().Call(request).value();
  };

  // Writes race the making of the index, and then change its zones.
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  for (int quick = 0; quick < 200 && absl::Now() < deadline;) {
    const TestRow row = new_row();
    server_.Put(row.selector, row.measurement);
    ASSERT_EQ(search(row, 0).entries_size(), 1);
    const v1::ListEntriesResponse page =
        search(rows[random() % rows.size()], 10'000);
    if (!page.next_page_token().empty()) continue;
    ASSERT_EQ(page.entries_size(), 1);
    ++quick;
  }
  EXPECT_LT(absl::Now(), deadline);
}

TEST_F(CatalogTest, APageTokenRefusesAnotherFilter) {
  v1::ListEntriesRequest request;
  request.mutable_page()->set_size(1);
  request.mutable_page()->set_token(
      server_.connection().Call(request)->next_page_token());
  request.mutable_filter()->set_arch("sm90");
  EXPECT_TRUE(IsBadInput(server_.connection().Call(request), "page token"));
}

}  // namespace
}  // namespace tunebank
