#include "client/cpp/bundle.h"

#include <atomic>
#include <thread>

#include "client/cpp/bundle_file.h"
#include "proto/limits.h"
#include "tests/unit/test_server.h"
#include "util/files.h"

namespace tunebank {
namespace {

class BundleTest : public testing::Test {
 protected:
  static Selector Shape(int m) {
    return Gemm({.signature = absl::StrCat("M=", m)});
  }

  Bundle Fetch(uint32_t version = 0) {
    return Bundle::Fetch(server_.connection(), TestBundle(version)).value();
  }

  absl::Status SaveAs(const std::filesystem::path& path) {
    return SaveBundleFile(server_.connection(), TestBundle(), path).status();
  }

  void ExpectNothingStored() {
    EXPECT_EQ(server_.connection().Call(v1::GetStatsRequest())->ByteSizeLong(),
              0);
    EXPECT_TRUE(Fails(server_.connection().Call(TestBundle()),
                      absl::StatusCode::kNotFound));
  }

  TestServer server_;
  TempFolder folder_;
};

TEST_F(BundleTest, AVersionAlwaysReadsTheSame) {
  ASSERT_OK(server_.Push({{Gemm(), Measured("old", 100)}}).status());
  ASSERT_OK(server_.Push({{Gemm(), Measured("new", 50)}}).status());
  server_.Put(Gemm(), Measured("newest", 1));
  EXPECT_EQ(Fetch(1).Lookup(Gemm()).config(), "old");
  EXPECT_EQ(Fetch().Lookup(Gemm()).config(), "new");
  EXPECT_EQ(Fetch().info().version(), 2);
  EXPECT_TRUE(Fails(Bundle::Fetch(server_.connection(), TestBundle(3)),
                    absl::StatusCode::kNotFound, "latest version is 2"));
}

TEST_F(BundleTest, TheSameContentInAnyOrderMakesNoNewVersion) {
  const v1::BundlePart slow = ResultsPart({{Gemm(), Measured("slow", 100)}});
  const v1::BundlePart fast = ResultsPart({{Gemm(), Measured("fast", 99)}});
  ASSERT_TRUE(server_.PushParts({FilePart("a"), slow, FilePart("b"), fast})
                  ->new_version());
  EXPECT_EQ(server_.Get(Gemm()).config(), "fast");
  EXPECT_FALSE(server_.PushParts({FilePart("b"), fast, FilePart("a"), slow})
                   ->new_version());
  EXPECT_TRUE(server_.PushParts({FilePart("b"), slow, FilePart("a"), fast})
                  ->new_version());
}

TEST_F(BundleTest, ARepeatedPushIdChangesNothing) {
  v1::PushBundleRequest::Header header;
  header.mutable_options()->set_id("once");
  header.mutable_options()->set_mode(v1::MODE_REPLACE);
  ASSERT_OK(server_.Push({{Gemm(), Measured("first", 100)}}, header).status());
  ASSERT_OK(server_.Push({{Gemm(), Measured("second", 50)}}).status());
  const auto repeat = server_.Push({{Gemm(), Measured("first", 100)}}, header);
  EXPECT_EQ(repeat->bundle().version(), 1);
  EXPECT_EQ(repeat->counts().added(), 1);
  EXPECT_EQ(server_.Get(Gemm()).config(), "second");
  EXPECT_EQ(Fetch().info().version(), 2);
}

TEST_F(BundleTest, AMalformedUploadStoresNothing) {
  const v1::BundlePart good = ResultsPart({{Gemm(), Measured("a")}});
  v1::BundlePart bad = good;
  bad.mutable_results()->mutable_groups(0)->mutable_rows(0)->clear_signature();
  bad.mutable_results()
      ->mutable_groups(0)
      ->mutable_rows(0)
      ->mutable_measurement()
      ->set_line(7);
  EXPECT_TRUE(IsBadInput(server_.PushParts({FilePart("f"), good, bad}),
                         "f:7: no signature"));
  EXPECT_TRUE(IsBadInput(server_.PushParts({good}), "must follow"));
  EXPECT_TRUE(IsBadInput(server_.PushParts({}), "no file"));
  EXPECT_TRUE(IsBadInput(
      server_.PushParts({FilePart("f"), good, FilePart("f")}), "twice"));
  EXPECT_TRUE(IsBadInput(
      server_.PushParts({FilePart("f"), FilePart("f.x"), FilePart("f/g")}),
      "a file and a folder"));
  for (const char* path :
       {"/etc/passwd", "../up", "a/../../up", "a//b", "", "a\\b", "."}) {
    EXPECT_TRUE(
        IsBadInput(server_.PushParts({FilePart(path), good}), "relative"))
        << path;
  }
  ExpectNothingStored();
}

TEST_F(BundleTest, AnAbandonedUploadStoresNothing) {
  v1::PushBundleRequest::Header header;
  header.set_name(TestBundle().name());
  const auto result = server_.connection().PushBundle(
      header, [](MessageSink<v1::BundlePart> send) {
        for (v1::BundlePart part :
             {FilePart("f"), ResultsPart({{Gemm(), Measured("a")}})}) {
          EXPECT_TRUE(send(part).ok());
        }
        return absl::DataLossError("the disk failed");
      });
  EXPECT_TRUE(Fails(result, absl::StatusCode::kDataLoss, "the disk failed"));
  ExpectNothingStored();
}

TEST_F(BundleTest, TooManyEnvironmentsForAKeyStoreNothing) {
  std::vector<TestRow> rows = {{Shape(1), Measured("a")}};
  for (uint32_t units = 0; units <= limits::kEnvironmentsPerKey; ++units) {
    rows.push_back({Gemm({.compute_units = units}), Measured("a")});
  }
  EXPECT_TRUE(IsBadInput(server_.Push(rows), "limit"));
  ExpectNothingStored();
}

TEST_F(BundleTest, ALargeBundleCommitsBesideCompilersWrites) {
  constexpr int kRows = 20'000;
  const std::string padding(300, '.');
  std::vector<TestRow> rows;
  rows.reserve(kRows);
  for (int m = 0; m < kRows; ++m) {
    rows.push_back({Shape(m), Measured(absl::StrCat(m, padding), 10)});
  }
  std::atomic<int> written = 0;
  std::jthread compiler([&](const std::stop_token& stop) {
    for (; !stop.stop_requested() && written < kRows; ++written) {
      server_.Put(Shape(written), Measured("fastest", 1));
    }
  });
  EXPECT_EQ(server_.Push(rows)->counts().read(), kRows);
  compiler = {};

  const Bundle bundle = Fetch();
  ASSERT_EQ(bundle.size(), kRows);
  std::vector<Selector> selectors;
  selectors.reserve(kRows);
  for (const TestRow& row : rows) selectors.push_back(row.selector);
  const auto answers = server_.connection().Lookup(selectors).value();
  for (int m = 0; m < kRows; ++m) {
    const std::string& pushed = rows[m].measurement.config();
    ASSERT_EQ(bundle.Lookup(selectors[m]).config(), pushed);
    ASSERT_EQ(answers.config(m), m < written ? "fastest" : pushed);
  }
  EXPECT_EQ(server_.connection().Call(v1::GetStatsRequest())->entries(), kRows);
}

TEST_F(BundleTest, ABundleFileAnswersWithNoServerAndAnyDamageIsRefused) {
  const std::string binary("\0\xFF", 2);
  ASSERT_OK(server_.Push({{Gemm(), Measured(binary, 5)}}).status());
  const std::filesystem::path path = folder_.path() / "test.tunebundle";
  ASSERT_OK(SaveAs(path));
  server_.Stop();
  EXPECT_EQ(Bundle::Open(path)->Lookup(Gemm()).config(), binary);

  const std::string whole = ReadFile(path, limits::kMiB).value();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 0x10;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      ASSERT_OK(WriteFile(path, damaged));
      ASSERT_TRUE(IsBadInput(Bundle::Open(path), "test.tunebundle")) << i;
    }
  }
}

TEST_F(BundleTest, AFailedDownloadLeavesNoFile) {
  EXPECT_TRUE(Fails(SaveAs(folder_.path() / "x.tunebundle"),
                    absl::StatusCode::kNotFound));
  EXPECT_TRUE(is_empty(folder_.path()));
}

TEST(BundleIndexTest, AMalformedBlockIsRefused) {
  ResultSet results;
  ASSERT_OK(results.Add(ResultsPart({{Gemm(), Measured("a")}}).results(), "f"));
  const v1::IndexBlock good = PackIndex(results.rows()).front();
  ASSERT_OK(BundleIndex::Create({good}).status());
  std::vector<v1::IndexBlock> bad(5, good);
  bad[0].set_key_ends(0, 1000);
  bad[1].set_config_ends(0, 1000);
  bad[2].set_config_indexes(0, 1);
  bad[3].clear_environments();
  bad[4].clear_times_us();
  for (const v1::IndexBlock& block : bad) {
    EXPECT_TRUE(
        Fails(BundleIndex::Create({block}), absl::StatusCode::kDataLoss));
  }
}

}  // namespace
}  // namespace tunebank
