#include "storage/chunked_text.h"

#include <random>
#include <vector>

#include "absl/strings/str_join.h"
#include "storage/engine/rocksdb_engine.h"
#include "tests/unit/support.h"

namespace tunebank {
namespace {

class ChunkedTextTest : public testing::Test {
 protected:
  static ChunkedText Write(Upload& upload, absl::string_view text) {
    TextWriter writer(upload, /*chunk_bytes=*/16);
    EXPECT_TRUE(writer.Append(text.substr(0, text.size() / 3)).ok());
    EXPECT_TRUE(writer.Append(text.substr(text.size() / 3)).ok());
    ChunkedText written = std::move(writer).Finish().value();
    EXPECT_TRUE(upload.Flush().ok());
    return written;
  }

  absl::StatusOr<std::string> Read(const std::string& upload,
                                   const ChunkedText& text, TextRange range) {
    std::string out;
    const absl::Status status =
        ReadText(*engine_, upload, text, range, [&](absl::string_view piece) {
          absl::StrAppend(&out, piece);
          return absl::OkStatus();
        });
    if (!status.ok()) return status;
    return out;
  }

  absl::Status Claim(const Upload& upload) {
    return engine_->Transact({upload.guarded()},
                             [&](const Reader& reader, Batch& batch) {
                               return upload.Claim(reader, batch);
                             });
  }

  TempFolder folder_;
  std::unique_ptr<Engine> engine_ = OpenRocksDbEngine(folder_.path()).value();
};

TEST_F(ChunkedTextTest, AnyRangeOfBytesOrLinesReadsBack) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<std::string> lines(random() % 20);
    for (std::string& line : lines) {
      line = std::string(random() % 3 == 0 ? random() % 50 : 0, 'x') + "\n";
    }
    if (random() % 2 == 0) lines.emplace_back("no line feed");
    const std::string whole = absl::StrJoin(lines, "");
    Upload upload(*engine_);
    const ChunkedText text = Write(upload, whole);
    ASSERT_EQ(text.line_count(), lines.size());
    ASSERT_EQ(Read(upload.id(), text, {}).value(), whole);

    for (int read = 0; read < 30; ++read) {
      const size_t skip = random() % (whole.size() + 20);
      const size_t count = random() % 40;
      ASSERT_EQ(Read(upload.id(), text, {.skip = skip, .count = count}).value(),
                whole.substr(std::min(skip, whole.size()), count));
      const size_t first = random() % 25;
      std::string wanted;
      for (size_t i = first; i < first + count % 5 && i < lines.size(); ++i)
        wanted += lines[i];
      ASSERT_EQ(
          Read(upload.id(), text, {TextRange::Unit::kLines, first, count % 5})
              .value(),
          wanted);
    }
  }
}

TEST_F(ChunkedTextTest, ARangeIsReadWithoutTheOtherChunks) {
  Upload upload(*engine_);
  ChunkedText text =
      Write(upload, "first chunk....\nsecond\nwanted\n.\nthird chunk....\n");
  text.set_chunks(0, 99);
  text.set_chunks(2, 99);
  EXPECT_EQ(Read(upload.id(), text, {TextRange::Unit::kLines, 2, 1}).value(),
            "wanted\n");
  EXPECT_TRUE(Fails(Read(upload.id(), text, {}), absl::StatusCode::kDataLoss,
                    "missing"));
}

TEST_F(ChunkedTextTest, OnlyAClaimedUploadOutlivesItsObject) {
  for (const bool claimed : {false, true}) {
    std::string id;
    {
      Upload upload(*engine_);
      id = upload.id();
      Write(upload, "text");
      ASSERT_OK(claimed ? Claim(upload) : absl::OkStatus());
    }
    ASSERT_OK(DeleteExpiredUploads(*engine_, absl::InfiniteFuture()));
    EXPECT_EQ(ReadChunk(*engine_, id, 0).ok(), claimed);
  }
}

TEST_F(ChunkedTextTest, AnExpiredUploadIsDeletedAndCannotBeClaimed) {
  Upload old(*engine_, absl::Now() - Upload::kLifetime);
  Upload fresh(*engine_);
  Write(old, "text");
  Write(fresh, "text");
  ASSERT_OK(DeleteExpiredUploads(*engine_, absl::Now()));
  EXPECT_FALSE(ReadChunk(*engine_, old.id(), 0).ok());
  EXPECT_TRUE(Fails(Claim(old), absl::StatusCode::kDeadlineExceeded));
  ASSERT_OK(Claim(fresh));
}

}  // namespace
}  // namespace tunebank
