#include "logs/log_parser.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "logs/dialect.h"
#include "logs/summary.h"
#include "proto/describe.h"
#include "proto/names.h"
#include "tests/unit/support.h"
#include "util/files.h"

namespace tunebank {
namespace {

// The event of the last of `lines`.
v1::Event LastEvent(absl::string_view lines) {
  LogParser parser;
  const v1::Event* event = nullptr;
  for (const absl::string_view line : absl::StrSplit(lines, '\n'))
    event = parser.Parse(line);
  return event == nullptr ? v1::Event() : *event;
}

std::vector<std::string> FindingsIn(absl::string_view log) {
  LogSummary summary;
  summary.Add(log);
  std::vector<std::string> texts;
  for (const v1::Finding& finding : std::move(summary).TakeAccount().findings) {
    texts.push_back(absl::StrCat(finding.line(), " ", NameOf(finding.kind()),
                                 ": ", DescribeFinding(finding)));
  }
  return texts;
}

std::string ExampleLog(const std::string& name) {
  return ReadFile(std::filesystem::path(__FILE__).parent_path() /
                      "../../examples/logs" / name,
                  1 << 20)
      .value();
}

TEST(LogParser, HipsLevelIsNotTakenFromAnOuterHead) {
  EXPECT_EQ(
      LastEvent(
          "V0101 12:00:00.1 7 a.py:1] :3:hip.cpp:1 : 5 us: ShaderName : k")
          .severity(),
      v1::SEVERITY_INFO);
}

TEST(LogParser, ReadsEachLayoutOfHipsHead) {
  for (const auto& [stamp, pid] : std::vector<std::pair<std::string, int>>{
           {"1234567890 us: ", 0},
           {"1234567890 us: 77   : [tid:0x7f01] ", 77},
           {"1234567890 us: [pid:77    tid:0x7f01] ", 77},
           {"1234567890d us:  ", 0},
           {"1234567890d us: [pid:77 tid: 7f01] ", 77},
           {"1234567890 us: [pid:77 tid: 0x7f01] ", 77},
           {"", 0}}) {
    const v1::Event event =
        LastEvent(":3:rocvirtual.cpp           :310 : " + stamp +
                  "ShaderName : my_kernel");
    EXPECT_EQ(event.kernel(), "my_kernel") << stamp;
    EXPECT_EQ(event.file(), "rocvirtual.cpp");
    EXPECT_EQ(event.file_line(), 310);
    EXPECT_EQ(FieldInteger(event, "pid"), pid) << stamp;
    EXPECT_EQ(FieldInteger(event, "clock_us"), stamp.empty() ? 0 : 1234567890);
  }
}

TEST(LogParser, HipsLevelZeroIsTheGravest) {
  std::vector<std::string> severities;
  for (int level = 0; level <= 5; ++level) {
    severities.push_back(NameOf(
        LastEvent(absl::StrCat(":", level, ":a.cpp :1 : 1234567890 us: text"))
            .severity()));
  }
  EXPECT_THAT(severities, ElementsAre("fatal", "error", "warning", "info",
                                      "debug", "debug"));
}

TEST(LogParser, FindsWhatMattersInAMixedLog) {
  EXPECT_THAT(
      FindingsIn(ExampleLog("gfx1250_job.log")),
      ElementsAre(
          "5 spill: 37 VGPRs spilled in _Z12grouped_gemmILi256EEvPKDF16_Pfi",
          "7 rejected: out of resource: shared memory, Required: 393216, "
          "Hardware limit: 327680 in paged_attention",
          "7 shared_memory: out of resource: shared memory, Required: 393216, "
          "Hardware limit: 327680 in paged_attention",
          testing::AllOf(
              testing::StartsWith(
                  "18 fault: Memory access fault by GPU node-2"),
              testing::EndsWith("last launched, at line 16: "
                                "_Z12grouped_gemmILi256EEvPKDF16_Pfi")),
          "19 crash: Aborted (core dumped)"));
  EXPECT_THAT(
      FindingsIn(ExampleLog("sm90_job.log")),
      ElementsAre(
          "5 spill: 180 bytes of spill stores and 212 of loads in "
          "_Z8row_normILi8192EEvPf (sm90)",
          "7 shared_memory: shared memory (65536) exceeds limit (49152) in "
          "wide_tile",
          "9 rejected: returning kErrorMisalignedOperand for B operand",
          testing::StartsWith("13 shared_memory: "),
          testing::StartsWith("14 rejected: OutOfResources"),
          testing::EndsWith(
              "was encountered; last launched, at line 35: add_kernel")));
}

TEST(LogParser, AFaultBlamesItsOwnProcessesLaunch) {
  const std::string launches =
      ":3:a.cpp :1 : 1234567890 us: [pid:1 tid: 0x1] ShaderName : first\n"
      ":3:a.cpp :1 : 1234567891 us: [pid:2 tid: 0x2] ShaderName : second\n";
  EXPECT_THAT(FindingsIn(launches + ":0:a.cpp :9 : 1234567899 us: [pid:1 tid: "
                                    "0x3] Queue aborting with status: 0x29\n"),
              ElementsAre(testing::EndsWith("at line 1: first")));
  EXPECT_THAT(
      FindingsIn(launches +
                 ":0:a.cpp :9 : 1234567899 us:  Memory Fault Error [host: h, "
                 "GPU index: 0, faulting addr: 0x10, kernel: third]\n"
                 "Memory access fault by GPU node-1 (Agent handle: 0x1) on "
                 "address (nil). Reason: Unknown.\n"),
      testing::Each(testing::EndsWith(" in third")));
}

TEST(LogParser, RanksDoNotShareTheirContext) {
  const v1::Event event = LastEvent(
      "[rank0]:AUTOTUNE mm(8x8, 8x8)\n[rank1]:AUTOTUNE bmm(2x8x8, "
      "2x8x8)\n[rank0]:  triton_mm_1 0.0100 ms 100.0% BLOCK_M=16");
  EXPECT_EQ(event.kernel(), "mm");
  EXPECT_EQ(FieldInteger(event, "BLOCK_M"), 16);
  EXPECT_EQ(FieldText(event, "time_ms"), "0.01");
}

TEST(LogParser, EachLaunchersRanksAreToldApart) {
  for (const char* form : {"[rank$]: ", "[trainer$]:", "[1,$]<stderr>:", "[$] ",
                           "$: ", "node-0$: ", "trainer-$  | ",
                           "[pod/job-$/main] ", "(Worker pid=9$) "}) {
    const auto of = [&](const char* rank) {
      return absl::StrReplaceAll(form, {{"$", rank}});
    };
    const std::string launch = ":3:a.cpp :1 : 1234567890 us: ShaderName : ";
    EXPECT_THAT(FindingsIn(absl::StrCat(
                    of("0"), launch, "guilty\n", of("1"), launch, "other\n",
                    of("0"), "HIP error: an illegal memory access\n")),
                ElementsAre(testing::EndsWith("at line 1: guilty")))
        << form;
  }
  EXPECT_THAT(
      FindingsIn(
          ":3:a.cpp :1 : 1234567890 us: [pid:7 tid: 0x1] ShaderName : guilty\n"
          "[rank0]: RuntimeError: Triton Error [HIP]:  Code: 700, Messsage: an "
          "illegal memory access was encountered\n"),
      ElementsAre(testing::EndsWith("at line 1: guilty")));
}

TEST(LogParser, KnowsHowProcessesAndCompilesEnd) {
  for (const char* line :
       {"CUDA error: the launch timed out and was terminated",
        "CUDA error: uncorrectable ECC error encountered",
        "traceback : Signal 11 (SIGSEGV) received by PID 7",
        "Fatal Python error: Aborted",
        "k.cu(3): error: identifier \"x\" is undefined",
        "k.hip:3:9: fatal error: 'a.h' file not found",
        "nvcc fatal   : Unsupported gpu architecture"}) {
    EXPECT_THAT(FindingsIn(line), testing::SizeIs(1)) << line;
  }
  EXPECT_THAT(FindingsIn("+ grep -c \"Segmentation fault\" out.log"),
              IsEmpty());
}

TEST(LogParser, PrefixesColoursAndProgressBarsChangeNoEvent) {
  const std::vector<std::string> prefixes = {
      "2027-01-02T09:14:02.1180000Z ",
      "[2027-01-02 09:14:02] ",
      "[09:14:02] ",
      "#12 3.141 ",
      "build\trun tests\t2027-01-02T09:14:02.1Z ",
      "2027-01-02T09:14:02.1Z stderr F ",
      "Jan 02 09:14:02 ",
      "09:14:02  ",
      "\033_bk;t=1798881242000\a",
      "\033[1;31m",
      "50%|#####     | 5/10\r",
      "\033[2K\r"};
  std::mt19937 random(1);
  LogParser plain;
  LogParser dressed;
  const std::string log = ExampleLog("sm90_job.log");
  int events = 0;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    const std::string& prefix = prefixes[random() % prefixes.size()];
    // Text between payload lines ends the payload.
    const bool is_payload = absl::StartsWith(line, "\t");
    const v1::Event* expected = plain.Parse(line);
    const v1::Event* actual = dressed.Parse(
        absl::StrCat(is_payload ? prefixes[0] : prefix, line, "\033[0m\r"));
    ASSERT_EQ(expected == nullptr, actual == nullptr) << line;
    if (expected == nullptr) continue;
    EXPECT_EQ(actual->DebugString(), expected->DebugString()) << prefix << line;
    ++events;
  }
  EXPECT_EQ(events, 35);
}

TEST(LogParser, SkimmingMissesNoWarning) {
  const std::string log =
      ExampleLog("gfx1250_job.log") + ExampleLog("sm90_job.log");
  std::vector<std::string> all;
  std::vector<std::string> skimmed;
  LogParser parser;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    const v1::Event* event = parser.Parse(line);
    if (event != nullptr && event->severity() >= v1::SEVERITY_WARNING)
      all.push_back(event->DebugString());
  }
  LogParser().Skim(log,
                   [&](uint64_t, absl::string_view, const v1::Event& event) {
                     if (event.severity() >= v1::SEVERITY_WARNING)
                       skimmed.push_back(event.DebugString());
                   });
  EXPECT_EQ(all.size(), 11);
  EXPECT_EQ(skimmed, all);
}

TEST(LogParser, BrokenLinesArePlainText) {
  for (const char* line :
       {"", "hello", ":9:a.cpp :1 : 1 us: x", "AUTOTUNE mm(8x8",
        R"({"event_type":"launch",)", "\tindented", "   = 3", "}",
        "error: none of ours"}) {
    EXPECT_EQ(LogParser().Parse(line), nullptr) << line;
  }
}

TEST(LogParser, SurvivesBadBytesAndATenMegabyteLine) {
  const std::string junk("\xFF\xFE\0\x80", 4);
  std::string huge;
  huge.resize(10'000'000, 'x');
  EXPECT_EQ(
      LastEvent(":3:a.cpp :1 : 1234567890 us: ShaderName : a" + junk).kernel(),
      R"(a\xff\xfe\x00\x80)");
  EXPECT_LE(LastEvent(":3:a.cpp :1 : 1234567890 us: ShaderName : " + huge)
                .kernel()
                .size(),
            4096);
  EXPECT_THAT(
      FindingsIn(huge + junk + "HW Exception by GPU node-1 reason :GPU Hang"),
      ElementsAre("1 fault: HW Exception by GPU node-1 reason :GPU Hang"));
}

TEST(LogSummary, AKernelIsNamedAsAWordWithANumberOrMangled) {
  LogSummary summary({"gemm"});
  summary.Add(
      "gemm\nsgemm\ngemm_2 "
      "ran\ngemm_fused\n_Z4gemmPf\n_Z5sgemmPf\n(gemm)\ngemm2\n");
  std::vector<uint64_t> lines;
  LogAccount account = std::move(summary).TakeAccount();
  for (const Mention& mention : account.kernels["gemm"].mentions)
    lines.push_back(mention.line);
  EXPECT_THAT(lines, ElementsAre(1, 3, 5, 7));
}

}  // namespace

}  // namespace tunebank
