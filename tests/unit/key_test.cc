#include "proto/key.h"

#include <algorithm>
#include <random>

#include "proto/limits.h"
#include "proto/signature.h"
#include "storage/records.h"
#include "tests/unit/support.h"
#include "util/hash.h"

namespace tunebank {
namespace {

using std::string_literals::operator""s;

absl::StatusOr<std::string> Canonical(absl::string_view signature) {
  std::string text;
  RETURN_IF_ERROR(AppendCanonicalSignature(signature, text));
  return text;
}

// What is stored depends on these bytes. They may never change.
TEST(KeyTest, TheEncodingIsFrozen) {
  EXPECT_EQ(Key::Create({"", "gemm", "N=256, M = 128", "SM_90a"})->encoded(),
            "custom\0gemm\0M=128,N=256\0sm90"s);
  EXPECT_EQ(Key::Create({"vLLM", "k", "b=1,B=2,_t=3,a1=4,a=5", "hip:gfx942"})
                ->encoded(),
            "vllm\0k\0B=2,_t=3,a=5,a1=4,b=1\0gfx942"s);
  EXPECT_EQ(*Canonical("s=[1, 2],t=a=b"), "s=[1, 2],t=a=b");
  EXPECT_EQ(*Canonical(R"(s=[1\,2],p=C:\x,t=a\,(b))"),
            R"(p=C:\\x,s=[1,2],t=a\,\(b\))");
  EXPECT_EQ(TablePrefix(Table::kEntries, "team"), "eteam\0"s);
  EXPECT_EQ(Descending(1), "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFE");
  EXPECT_EQ(StableHash(""), 0x2D06800538D394C2U);
  EXPECT_EQ(Gemm({.arch = "sm_90a",
                  .device = "NVIDIA_H200",
                  .compute_units = 132,
                  .required = {{"Triton", "3.6"}}})
                .environment()
                .id(),
            "NVIDIA H200\n132\nsuffix=a\ntriton=3.6");
}

TEST(KeyTest, BadPartsAreRefusedByName) {
  EXPECT_TRUE(IsBadInput(Key::Create({"", "", "M=1", "sm90"}), "no kernel"));
  EXPECT_TRUE(IsBadInput(Key::Create({"", "k", "", "sm90"}), "no signature"));
  EXPECT_TRUE(IsBadInput(Key::Create({"", "k", "M=1", ""}), "no arch"));
  EXPECT_TRUE(IsBadInput(Key::Create({"a b", "k", "M=1", "sm90"}), "producer"));
  EXPECT_TRUE(IsBadInput(Key::Create({"", "a\0b"s, "M=1", "sm90"}), "control"));
  EXPECT_TRUE(IsBadInput(Key::Create({"", "\xFF", "M=1", "sm90"}), "UTF-8"));
  EXPECT_TRUE(IsBadInput(Canonical("M=1,M=1"), "twice"));
  EXPECT_TRUE(IsBadInput(Canonical("M=[1"), "bracket"));
  EXPECT_TRUE(IsBadInput(Canonical("M=1)"), "bracket"));
  EXPECT_TRUE(IsBadInput(
      Canonical("M=" + std::string(limits::kSignatureBytes, '1')), "limit"));
  for (const char* signature :
       {"M", "M=", "=1", "M=1,", "M=1,,N=2", "M=128,256"}) {
    EXPECT_TRUE(IsBadInput(Canonical(signature), "NAME=VALUE")) << signature;
  }
}

TEST(KeyTest, AnyFieldsSurviveInAnyOrder) {
  std::mt19937 random(1);
  constexpr absl::string_view kCharacters = "ab=,\\()[]{}";
  for (int round = 0; round < 3000; ++round) {
    Fields fields(1 + random() % 4);
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i].first = absl::StrCat("f", i);
      fields[i].second.resize(1 + random() % 5);
      for (char& c : fields[i].second)
        c = kCharacters[random() % kCharacters.size()];
    }
    const auto join = [](const Fields& some) {
      std::string text;
      for (const auto& [name, value] : some) AppendField(name, value, text);
      return text;
    };
    Fields shuffled = fields;
    std::shuffle(shuffled.begin(), shuffled.end(), random);
    ASSERT_EQ(Canonical(join(shuffled)).value_or("refused"), join(fields));
    ASSERT_EQ(ParseFields(join(shuffled)).value(), fields);
  }
}

TEST(KeyTest, AnEnvironmentCannotContradictItself) {
  Selector::Spec spec = {
      .kernel = "k", .signature = "M=1", .arch = "gfx942:xnack-"};
  spec.toolchain = {{"XNACK", "on"}};
  EXPECT_TRUE(IsBadInput(Selector::Create(spec), "is both"));
  spec.toolchain = {{"triton", ""}};
  EXPECT_TRUE(IsBadInput(Selector::Create(spec), "no value"));
}

}  // namespace
}  // namespace tunebank
