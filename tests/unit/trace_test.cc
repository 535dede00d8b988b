#include <re2/re2.h>

#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cpp/bundle.h"
#include "proto/limits.h"
#include "tests/unit/test_server.h"
#include "util/gram_filter.h"

namespace tunebank {
namespace {

class TraceTest : public testing::Test {
 protected:
  // Sends `text` in pieces of up to `largest_piece` bytes.
  v1::TraceInfo Add(absl::string_view text, size_t largest_piece = 1 << 20,
                    bool live = false) {
    v1::AddTraceRequest::Header header;
    header.set_live(live);
    return server_.connection()
        .AddTrace(header,
                  [&](ByteSink send) {
                    while (!text.empty()) {
                      const absl::string_view piece =
                          text.substr(0, 1 + random_() % largest_piece);
                      text.remove_prefix(piece.size());
                      RETURN_IF_ERROR(send(piece));
                    }
                    return absl::OkStatus();
                  })
        .value();
  }

  std::string Read(const v1::ReadTraceRequest& request) {
    std::string text;
    EXPECT_EQ(server_.connection().ReadTrace(request,
                                             [&](absl::string_view piece) {
                                               absl::StrAppend(&text, piece);
                                               return absl::OkStatus();
                                             }),
              absl::OkStatus());
    return text;
  }

  std::string Read(const v1::TraceInfo& trace) {
    v1::ReadTraceRequest request;
    request.set_id(trace.id());
    return Read(request);
  }

  std::vector<uint64_t> Search(const v1::SearchTracesRequest& request) {
    std::vector<uint64_t> numbers;
    EXPECT_EQ(server_.connection().SearchTraces(
                  request,
                  [&](const v1::TraceLines& message) {
                    for (const v1::TraceLine& line : message.lines())
                      numbers.push_back(line.number());
                    return absl::OkStatus();
                  }),
              absl::OkStatus());
    return numbers;
  }

  std::string RandomLog(size_t bytes) {
    std::string log;
    while (log.size() < bytes) {
      absl::StrAppend(
          &log,
          random_() % 50 == 0
              ? ""
              : absl::StrCat("Step ", random_() % 1000, " wrote 0x",
                             absl::Hex(random_()), " \xC3\x89t\xC3\xA9"),
          "\n");
    }
    return log;
  }

  TestServer server_;
  std::mt19937_64 random_{3};
};

TEST_F(TraceTest, SecretsAreMaskedWhereverPiecesAndChunksEnd) {
  const std::string line =
      absl::StrCat("token ghp", "_", std::string(36, 'a'),
                   " and https://me:hunter2@example.com\n");
  const std::string masked =
      absl::StrCat("token ghp_", std::string(36, '*'),
                   " and https://me:*******@example.com\n");
  const std::string begin = absl::StrCat("-----BEGIN ", "PRIVATE KEY-----\n");
  const auto log = [&](const std::string& token_line, char key_byte,
                       size_t bytes) {
    const std::string key_line = std::string(64, key_byte) + "\n";
    std::string text;
    while (text.size() < bytes)
      absl::StrAppend(&text, token_line, begin, key_line, key_line,
                      "-----END PRIVATE KEY-----\n");
    return text;
  };
  EXPECT_EQ(Read(Add(log(line, 'K', 600), 9, /*live=*/true)),
            log(masked, '*', 600));
  EXPECT_TRUE(Read(Add(log(line, 'K', 5'000'000), 100'000)) ==
              log(masked, '*', 5'000'000));
}

TEST_F(TraceTest, SecretsAreMaskedInALineTooLongToHold) {
  const auto log = [](char secret_byte) {
    const std::string part =
        absl::StrCat(" ghp", "_", std::string(997, secret_byte));
    std::string text;
    while (text.size() < limits::kTraceLineBytes + 2'000'000) text += part;
    return text;
  };
  const v1::TraceInfo trace = Add(log('a'));
  EXPECT_EQ(trace.line_count(), 1);
  EXPECT_TRUE(Read(trace) == log('*'));
  v1::SearchTracesRequest request;
  request.set_pattern("ghp_");
  EXPECT_THAT(Search(request), ElementsAre(1));
}

TEST_F(TraceTest, RangesAreRightHoweverItWasSent) {
  for (const bool live : {false, true}) {
    const std::string log = RandomLog(3'000'000) + "no line feed";
    const std::vector<std::string> lines = absl::StrSplit(log, '\n');
    const v1::TraceInfo trace = Add(log, live ? 6000 : 1 << 20, live);
    ASSERT_EQ(trace.line_count(), lines.size());
    ASSERT_TRUE(Read(trace) == log);
    v1::ReadTraceRequest request;
    request.set_id(trace.id());
    for (int round = 0; round < 30; ++round) {
      request.mutable_bytes()->set_skip(random_() % log.size());
      request.mutable_bytes()->set_count(1 + random_() % 1'500'000);
      ASSERT_TRUE(Read(request) ==
                  log.substr(request.bytes().skip(), request.bytes().count()));
      request.mutable_lines()->set_skip(random_() % (lines.size() - 1));
      request.mutable_lines()->set_count(1);
      ASSERT_EQ(Read(request), lines[request.lines().skip()] + "\n");
    }
  }
  EXPECT_EQ(server_.connection().Call(v1::GetStatsRequest())->traces(), 2);
}

TEST_F(TraceTest, ASearchFindsWhatReadingEachLineWould) {
  const std::string log = RandomLog(2'500'000);
  const std::vector<std::string> lines =
      absl::StrSplit(absl::StripSuffix(log, "\n"), '\n');
  Add(log);
  for (int round = 0; round < 24; ++round) {
    const std::string& source = lines[random_() % lines.size()];
    const std::string part =
        source.empty() ? "absent"
                       : source.substr(random_() % 12, 3 + random_() % 14);
    const std::vector<std::string> expressions = {
        RE2::QuoteMeta(part),
        "(?i)" + absl::AsciiStrToUpper(RE2::QuoteMeta(part)),
        "nowhere at all|" + RE2::QuoteMeta(part),
        "^$",
        "(?i)step 7\\d .*\xC3\x89T\xC3\x89$",
        "^Step 1\\d\\d wrote 0xa\\s*[^z]"};
    v1::SearchTracesRequest request;
    request.set_regex(round % 6 != 0);
    request.set_pattern(request.regex() ? expressions[round % 6] : part);
    const RE2 reference(expressions[round % 6]);
    std::vector<uint64_t> expected;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (RE2::PartialMatch(lines[i], reference)) expected.push_back(i + 1);
    }
    ASSERT_EQ(Search(request), expected) << request.pattern();
    request.set_limit(3);
    expected.resize(std::min<size_t>(3, expected.size()));
    ASSERT_EQ(Search(request), expected);
  }
}

TEST(GramFilter, ItsBitsAreFrozen) {
  const std::string filter = MakeGramFilter("Memory fault", 8);
  EXPECT_EQ(absl::BytesToHexString(filter), "2240010000110000");
  EXPECT_TRUE(MayHold(filter, "MEMORY FAULT"));
  EXPECT_FALSE(MayHold(filter, "memory leaks"));
}

TEST_F(TraceTest, ADistortedTimeNeverWins) {
  v1::Measurement distorted = Measured("slowed", 1);
  distorted.set_distorted_by("AMD_LOG_LEVEL=3");
  for (const v1::Mode mode :
       {v1::MODE_KEEP, v1::MODE_IMPROVE, v1::MODE_REPLACE}) {
    EXPECT_EQ(server_.Put(Gemm(), distorted, mode).verdict(),
              v1::VERDICT_OUTRANKED);
    EXPECT_FALSE(IsHit(server_.Get(Gemm())));
  }
  ASSERT_OK(server_.Push({{Gemm(), distorted}, {Gemm(), Measured("true", 9)}})
                .status());
  EXPECT_EQ(server_.Get(Gemm()).config(), "true");
  EXPECT_EQ(Bundle::Fetch(server_.connection(), TestBundle())
                ->Lookup(Gemm())
                .config(),
            "true");
  // Not when the winner falls either; but the same result, undistorted, does.
  server_.Put(Gemm(), Measured("true", 0, v1::OUTCOME_FAILED));
  EXPECT_FALSE(IsHit(server_.Get(Gemm())));
  EXPECT_EQ(server_.Put(Gemm(), Measured("slowed", 1)).verdict(),
            v1::VERDICT_ADDED);
}

}  // namespace

}  // namespace tunebank
