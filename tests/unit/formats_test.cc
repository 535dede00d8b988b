#include <functional>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/formats/exporting.h"
#include "client/formats/registry.h"
#include "proto/describe.h"
#include "tests/unit/support.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr char kAiterName[] = "bf16_tuned_gemm_llama.csv";
constexpr char kAiterHeader[] =
    "gfx,cu_num,M,N,K,bias,splitK,kernelName,us,bw,_tag\n";
constexpr char kAiterRows[] =
    "gfx1250,96,1,2,3,False,4,tile,5.5,9,\n"
    "gfx1250,256,1,2,3,False,,tile,0,9,flydsl_fallback\n"
    "gfx950,256,1,2,3,True,4,tile,inf,9\n";
constexpr char kValidators[] =
    "Validator,PT_VERSION,2.9.1\nValidator,GCN_ARCH_NAME,gfx942:xnack-\n";
constexpr char kSolutions[] =
    "GemmTunableOp_Half_TN,tn_1_2_3,Gemm_Rocblas_-7,0.25\n"
    "GemmTunableOp_Half_TN,tn_4_5_6,Default,inf\n";
constexpr char kMoeName[] =
    "E=8,N=64,device_name=NVIDIA_H20,block_shape=[128,64].json";
constexpr char kMoeText[] =
    "{\n\"16\": {\"b\": true, \"a\": 1},\n\"2\": {\"a\": 2}\n}\n";

absl::Status AddFile(const std::string& path, const std::string& text,
                     BundleContent& bundle, const std::string& arch = "") {
  const InputFile file = {"/in/" + path, path, text, arch};
  ASSIGN_OR_RETURN(const Format* format, RecognizeFormat(file));
  bundle.files.push_back({path, std::string(format->name), text});
  const auto keep = [&](v1::BundlePart& part) {
    return bundle.results.Add(part.results(), path);
  };
  RowWriter rows(keep);
  RETURN_IF_ERROR(Import(*format, file, rows));
  bundle.results.Sort();
  return absl::OkStatus();
}

// One line for each row, in the file's order.
absl::StatusOr<std::vector<std::string>> ReadRows(
    const std::string& path, const std::string& text,
    const std::string& arch = "") {
  BundleContent bundle;
  RETURN_IF_ERROR(AddFile(path, text, bundle, arch));
  std::vector<const ResultRow*> rows;
  for (const ResultRow& row : bundle.results.rows()) rows.push_back(&row);
  SortAsPushed(rows);
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const ResultRow* row : rows) {
    lines.push_back(absl::StrCat(Describe(KeyParts::Decode(row->key)), " [",
                                 Describe(row->environment->proto()), "] ",
                                 row->measurement->config(), " ",
                                 DescribeResult(*row->measurement)));
  }
  return lines;
}

std::string Aiter(absl::string_view rows = kAiterRows) {
  return absl::StrCat(kAiterHeader, rows);
}

std::string TunableOp(absl::string_view rows = kSolutions) {
  return absl::StrCat(kValidators, rows);
}

TEST(FormatsTest, ReadsAiter) {
  EXPECT_THAT(
      ReadRows(kAiterName, Aiter()).value(),
      ElementsAre(
          "aiter bf16_tuned_gemm K=3,M=1,N=2,bias=False gfx1250 [96 units] "
          R"({"kernelName":"tile","splitK":"4"} 5.5 us)",
          "aiter bf16_tuned_gemm K=3,M=1,N=2,_tag=flydsl_fallback,bias=False "
          R"(gfx1250 [256 units] {"kernelName":"tile"} untimed)",
          "aiter bf16_tuned_gemm K=3,M=1,N=2,bias=True gfx950 [256 units] "
          R"({"kernelName":"tile","splitK":"4"} untimed)"));
}

TEST(FormatsTest, AnAiterArchIsTheFilesThenAitersGuessThenTheUsers) {
  const std::string text = "cu_num,M,N,K,id\n80,-1,1,1,a\n256,1,1,1,a\n";
  EXPECT_THAT(ReadRows(kAiterName, text).value(),
              ElementsAre(HasSubstr("gfx942"), HasSubstr("gfx950")));
  EXPECT_EQ(ReadRows(kAiterName, text, "gfx942").value(),
            ReadRows(kAiterName, text).value());
  EXPECT_TRUE(IsBadInput(ReadRows(kAiterName, text, "gfx1250"),
                         ".csv:3: ambiguous arch"));
  EXPECT_EQ(ReadRows(kAiterName, Aiter(), "gfx942").value(),
            ReadRows(kAiterName, Aiter()).value());
  EXPECT_TRUE(IsBadInput(ReadRows(kAiterName, text + "96,1,1,1,a\n"),
                         ".csv:4: no arch"));
}

TEST(FormatsTest, ReadsTunableOp) {
  EXPECT_THAT(
      ReadRows("r.csv", TunableOp()).value(),
      ElementsAre(
          "tunableop GemmTunableOp_Half_TN params=tn_1_2_3 gfx942 "
          "[pt_version=2.9.1 (required), xnack=off] Gemm_Rocblas_-7 250 us",
          HasSubstr("Default untimed")));
  EXPECT_THAT(ReadRows("tunableop_results0.csv", "").value(), IsEmpty());
  EXPECT_THAT(ReadRows("tunableop_untuned0.csv", "GemmTunableOp_Half_TN,tn_1\n")
                  .value(),
              IsEmpty());
}

TEST(FormatsTest, ReadsVllmAndSglang) {
  EXPECT_THAT(
      ReadRows(kMoeName, kMoeText).value(),
      ElementsAre(
          "vllm fused_moe E=8,M=16,N=64,block_shape=128x64 sm90 [NVIDIA H20] "
          R"({"a":1,"b":true} untimed)",
          HasSubstr("M=2,")));
  EXPECT_THAT(
      ReadRows("triton_3_5_1/E=8,N=64,device_name=,dtype=int4_down.json",
               R"({"triton_version": "9", "1": {"a": 1}})", "sm100")
          .value(),
      ElementsAre("sglang fused_moe E=8,M=1,N=64,down=1,dtype=int4 sm100 "
                  R"([triton=3.5.1] {"a":1} untimed)"));
  const std::string unmarked = "N=1,K=2,device_name=NVIDIA_B200.json";
  EXPECT_TRUE(
      IsBadInput(ReadRows(unmarked, kMoeText), "--format sglang or vllm"));
  EXPECT_THAT(ReadRows("vllm/configs/" + unmarked, kMoeText)->front(),
              HasSubstr("vllm block_quant"));
}

TEST(FormatsTest, FilesAsPeopleSaveThemReadTheSame) {
  const auto replacing = [](const char* from, const char* to) {
    return [=](const std::string& text) {
      return absl::StrReplaceAll(text, {{from, to}});
    };
  };
  using Change = std::function<std::string(const std::string&)>;
  const std::vector<Change> of_any_text = {
      replacing("\n", "\r\n"), replacing("\n", "\n\n"),
      [](const std::string& text) { return "\xEF\xBB\xBF" + text; }};
  const std::vector<Change> of_tables = {
      replacing(",", ";"),
      replacing(",", "\t"),
      replacing(",", " , "),
      replacing("\n", "\r"),
      replacing("\n", ",,\n,,,\n"),
      replacing("tile", "\"tile\""),
      replacing("False", "FALSE"),
      replacing("cu_num", "CU num"),
      replacing("256,1,", "256.0,1.0,"),
      replacing("Validator,PT_VERSION", "VALIDATOR,pt_version"),
      replacing("gfx,cu_num,M,N,K,bias,splitK,kernelName",
                "GFX,CU_NUM,m,n,k,Bias,SPLITK,kernelname"),
      [](const std::string& text) {
        return "Nightly results, 2027\n\n" + text;
      },
      [](const std::string& text) {
        return "sep=;\n" + absl::StrReplaceAll(text, {{",", ";"}});
      }};
  const std::map<std::string, std::string> files = {
      {kAiterName, Aiter()},
      {"r.csv", TunableOp()},
      {kMoeName, kMoeText},
      {"r.jsonl",
       R"({"kernel":"k","signature":"M=1","arch":"sm90","config":"c"})"
       "\n"}};
  for (const auto& [name, text] : files) {
    std::vector<Change> changes = of_any_text;
    if (name.ends_with(".csv"))
      changes.insert(changes.end(), of_tables.begin(), of_tables.end());
    for (const Change& change : changes) {
      const auto rows = ReadRows(name, change(text));
      ASSERT_OK(rows.status()) << change(text);
      EXPECT_EQ(*rows, ReadRows(name, text).value()) << change(text);
    }
  }
}

TEST(FormatsTest, BadFilesAreRefusedWithFileLineAndCause) {
  const std::string row =
      R"({"kernel":"k","signature":"M=1","arch":"sm90","config":"c")";
  const std::vector<std::array<std::string, 3>> cases = {
      {kAiterName, Aiter("gfx950,256,1,2,3,True,4,ti"),
       ".csv:2: the file is truncated"},
      {kAiterName, Aiter("\r\n\r\ngfx950,256,,,,True,4\n"),
       ".csv:4: the row has no shape"},
      {kAiterName, Aiter("gfx950,256,1.5,2,3,True,4\n"), ".csv:2: M is '1.5'"},
      {kAiterName, Aiter("gfx11-generic,256,1,2,3,True,4\n"),
       ".csv:2: arch 'gfx11-generic'"},
      {kAiterName, Aiter("gfx950,256,1,2,3,True,4,t,\"5,5\"\n"),
       ".csv:2: the time '5,5'"},
      {kAiterName, Aiter("gfx950,256,1,2,3,True,4,t,5,9,,x\n"),
       ".csv:2: the row has 12 cells"},
      {kAiterName, Aiter("gfx950,256,1,2,3,True,4,\"t\n") + kAiterRows,
       ".csv:2: a quote"},
      {kAiterName, Aiter("gfx950,256,1,2,3,True,4,\xE9\n"),
       ".csv:2: this is not UTF-8"},
      {kAiterName, kAiterRows + Aiter(),
       ".csv:1: this row is above the header"},
      {kAiterName, "gfx,M,N,id\n", ".csv:1: no shape"},
      {kAiterName, "M,N,K,id,ID\n",
       ".csv:1: the header has the column 'id' twice"},
      {"mine.csv", Aiter(), "mine.csv: only its name can tell"},
      {"r.csv", TunableOp() + "GemmTunableOp_Half_TN,tn_7,Gemm_Roc",
       "r.csv:5: the file is truncated"},
      {"r.csv", TunableOp("GemmTunableOp_Half_TN,tn_7,Gemm_Roc"),
       "r.csv:3: the file is truncated"},
      {"r.csv", TunableOp("GemmTunableOp_Half_TN,,Default,1\n"),
       "r.csv:3: the row has no shape"},
      {"r.csv", TunableOp() + "Validator,PT_VERSION,2.10\n",
       "r.csv:5: 'PT_VERSION' starts a second"},
      {"r.csv", kSolutions, "r.csv:1: there is no Validator,PT_VERSION"},
      {"r.csv", absl::StrCat("Validator,PT_VERSION,2\n", kSolutions),
       "r.csv:2: no arch"},
      {kMoeName, "{\n\"1\": {\"a\": 1", ".json:2: the file is truncated"},
      {kMoeName, "{\n\"1\": {a}}", ".json:2: bad JSON"},
      {kMoeName, "{\"1\": {},\n\"1\": {}}",
       ".json:2: M=1 is in the file twice"},
      {kMoeName, "{\n\"any\": {}}", ".json:2: no shape"},
      {kMoeName,
       "{\"1\":" + std::string(100'000, '[') + std::string(100'000, ']') + "}",
       "nested"},
      {"vllm/E=8,N=1,device_name=AMD_Radeon_Graphics.json", kMoeText,
       ".json: no arch"},
      {"r.jsonl", row + "}\n" + row, "r.jsonl:2: the line is truncated"},
      {"r.jsonl", row + R"(,"devcie":"H20"})",
       "r.jsonl:1: 'devcie': there is no such field"},
      {"r.jsonl", row + R"(,"toolchain":{"triton":3.10}})",
       "'triton': expected a string"},
      {"r.jsonl", R"({"kernel":"k","arch":"sm90","config":"c"})",
       "r.jsonl:1: no signature"},
      {"notes.txt", "text",
       "notes.txt: nothing in its name or text tells its format"},
  };
  for (const auto& [name, text, message] : cases) {
    EXPECT_TRUE(IsBadInput(ReadRows(name, text), message)) << message;
  }
}

TEST(FormatsTest, RowsSurviveJsonLinesAndTheirOwnExporter) {
  const std::string sglang =
      "triton_3_5_1/E=8,N=64,device_name=NVIDIA_H20,block_shape=[1, "
      "2]_down.json";
  const std::vector<std::array<std::string, 3>> cases = {
      {kAiterName, Aiter(), "bf16_tuned_gemm.csv"},
      {"r.csv", TunableOp(), "tunableop_results0.csv"},
      {kMoeName, kMoeText, kMoeName},
      {sglang, kMoeText, "configs/" + sglang}};
  for (const auto& [name, text, exported_name] : cases) {
    BundleContent original;
    ASSERT_OK(AddFile(name, text, original));
    const BundleFile lines = kJsonLinesFormat.write(original)->front();
    BundleContent converted;
    ASSERT_OK(AddFile(lines.path, lines.content, converted));
    const auto files =
        FindFormat(original.files[0].format)->write(converted).value();
    ASSERT_EQ(files.size(), 1);
    EXPECT_EQ(files[0].path, exported_name);
    EXPECT_EQ(ReadRows(files[0].path, files[0].content).value(),
              ReadRows(name, text).value());
  }
}

TEST(FormatsTest, ARowThatAFormatWouldWidenStopsTheExport) {
  const std::map<std::string, std::string> causes = {
      {R"("signature":"M=1,N=2,K=3","device":"AMD Instinct MI450")", "units"},
      {R"("signature":"M=1,N=2,K=3","required":{"rocm":"7"})", "requires rocm"},
      {R"("signature":"M=1,N=2")", "no K"}};
  for (const auto& [fields, cause] : causes) {
    BundleContent bundle;
    ASSERT_OK(AddFile(
        "r.jsonl",
        R"({"producer":"aiter","kernel":"bf16_tuned_gemm","arch":"gfx1250","config":{"a":1},)" +
            fields + "}",
        bundle));
    EXPECT_TRUE(IsBadInput(kAiterFormat.write(bundle), cause));
  }
}

TEST(FormatsTest, AnExportNeverRepeatsAKeyNorMixesValidatorsNorWritesAFormula) {
  const auto aiter_line = [](absl::string_view signature,
                             absl::string_view name) {
    return absl::StrCat(
        R"({"producer":"aiter","kernel":"bf16_tuned_gemm","arch":"gfx1250",)",
        R"("units":96,"time_us":1,"signature":")", signature,
        R"(","config":{"kernelName":")", name, "\"}}\n");
  };
  BundleContent bundle;
  ASSERT_OK(AddFile(kAiterName, Aiter(), bundle));
  ASSERT_OK(AddFile("a.jsonl",
                    aiter_line("M=1,N=2,K=3,bias=False", "repeats") +
                        aiter_line("M=9,N=2,K=3", "new"),
                    bundle));
  const auto files = kAiterFormat.write(bundle).value();
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].content, Aiter());
  EXPECT_THAT(ReadRows(files[1].path, files[1].content).value(),
              ElementsAre(HasSubstr("new")));

  ASSERT_OK(AddFile("b.jsonl", aiter_line("M=8,N=2,K=3", "=SUM(A1)"), bundle));
  EXPECT_TRUE(IsBadInput(kAiterFormat.write(bundle), "spreadsheet"));

  for (const std::string version : {"2.8", "2.9"}) {
    ASSERT_OK(AddFile(
        version + ".jsonl",
        R"({"producer":"tunableop","kernel":"Op","signature":"params=p","arch":"sm90",)"
        R"("config":"Default","required":{"PT_VERSION":")" +
            version + "\"}}",
        bundle));
  }
  const auto tunableop = kTunableOpFormat.write(bundle).value();
  ASSERT_EQ(tunableop.size(), 2);
  EXPECT_EQ(tunableop[1].content,
            "Validator,PT_VERSION,2.9\nOp,p,Default,inf\n");
}

}  // namespace
}  // namespace tunebank
