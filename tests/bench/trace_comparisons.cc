// Traces against Zstandard files and ripgrep.

#include <cstdlib>
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/cpp/connection.h"
#include "proto/limits.h"
#include "tests/bench/bench_server.h"
#include "tests/bench/comparisons.h"
#include "tests/bench/log_workload.h"
#include "util/files.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kLogs = 64;
constexpr size_t kLogBytes = 16 * limits::kMiB;
constexpr char kFault[] =
    "Memory access fault by GPU node-2 (Agent handle: 0x5581c03e71a0) on "
    "address 0x7f3a91c4e000. Reason: Unknown.\n";

uint64_t LinesIn(const std::filesystem::path& file) {
  return CountLineFeeds(ReadFile(file, limits::kGiB).value());
}

// Each part is set up when a row first needs it.
class TraceArena {
 public:
  explicit TraceArena(std::filesystem::path folder)
      : folder_(std::move(folder)) {}

  // 1 GiB of logs, as traces and as Zstandard files.
  void LoadLogs() {
    if (server_.has_value()) return;
    server_.emplace(folder_ / "traces");
    create_directories(zstd_folder_);
    for (int i = 0; i < kLogs; ++i) {
      std::string log = MakeLog(i, kLogBytes);
      if (i == kLogs / 3)
        log.insert(log.find('\n', log.size() / 2) + 1, kFault);
      Require(WriteFile(log_, log).ok(), "cannot write a log");
      server_->Run({"trace", "add", log_});
      Compress(log_, zstd_folder_ / absl::StrCat(i, ".zst"));
    }
    // A restart moves what is in RocksDB's log into its files.
    server_.reset();
    server_.emplace(folder_ / "traces");
  }

  std::pair<double, double> Sizes() {
    return {FolderBytes(folder_ / "traces"), FolderBytes(zstd_folder_)};
  }

  void Grep(const std::string& flag, const std::string& pattern) {
    std::vector<std::string> command = {"trace", "grep", pattern};
    if (flag != "-F") command.push_back(flag);
    CheckMatches(pattern, server_->Run(command));
  }

  void Ripgrep(const std::string& flag, const std::string& pattern) {
    const std::filesystem::path output = folder_ / "rg.out";
    Require(ChildProcess({"rg", "-z", "-n", flag == "-E" ? "-e" : flag, pattern,
                          zstd_folder_},
                         output)
                .Wait(),
            "rg failed");
    CheckMatches(pattern, output);
  }

  // One log of 1 GiB, and one of 1 MiB.
  void MakeLargeLog() {
    if (other_server_.has_value()) return;
    other_server_.emplace(folder_ / "large");
    connection_ = Connection::Open(other_server_->endpoint(), {}).value();
    Require(WriteFile(large_log_, MakeLog(kLogs, limits::kMiB)).ok(),
            "cannot write a log");
    UploadLargeLog();
    small_id_ = large_id_;
    Require(WriteFile(large_log_, MakeLog(kLogs + 1, limits::kGiB)).ok(),
            "cannot write a log");
    UploadLargeLog();
  }

  void UploadLargeLog() {
    large_id_ = ReadFile(other_server_->Run({"trace", "add", large_log_}), 100)
                    .value()
                    .substr(0, 16);
  }
  void CompressLargeLog() { Compress(large_log_, folder_ / "large.zst"); }

  void OpenLastPage(bool of_large) {
    constexpr uint64_t kPageLines = 1000;
    v1::GetTraceRequest which;
    which.set_id(of_large ? large_id_ : small_id_);
    v1::ReadTraceRequest request;
    request.set_id(which.id());
    request.mutable_lines()->set_skip(
        connection_->Call(which).value().line_count() - kPageLines);
    uint64_t lines = 0;
    const absl::Status status =
        connection_->ReadTrace(request, [&](absl::string_view piece) {
          lines += CountLineFeeds(piece);
          return absl::OkStatus();
        });
    Require(status.ok() && lines == kPageLines, "the page is wrong");
  }

 private:
  void Compress(const std::filesystem::path& file,
                const std::filesystem::path& out) {
    Require(ChildProcess({"zstd", "-3", "-q", "-f", file, "-o", out},
                         folder_ / "zstd.log")
                .Wait(),
            "zstd failed");
  }

  // Both sides must find as many lines.
  void CheckMatches(const std::string& pattern,
                    const std::filesystem::path& output) {
    const uint64_t lines = LinesIn(output);
    Require(matches_.emplace(pattern, lines).first->second == lines,
            "the matches differ");
  }

  const std::filesystem::path folder_;
  const std::filesystem::path zstd_folder_ = folder_ / "zstd";
  const std::filesystem::path log_ = folder_ / "job.log";
  const std::filesystem::path large_log_ = folder_ / "large-job.log";
  std::optional<BenchServer> server_;
  std::map<std::string, uint64_t> matches_;
  std::optional<BenchServer> other_server_;
  std::unique_ptr<Connection> connection_;
  std::string small_id_;
  std::string large_id_;
};

}  // namespace

std::vector<Comparison> SetUpTraceComparisons(
    const std::filesystem::path& folder) {
  const auto arena = std::make_shared<TraceArena>(folder);
  const auto load = std::bind_front(&TraceArena::LoadLogs, arena);
  const auto make_large = std::bind_front(&TraceArena::MakeLargeLog, arena);
  const auto grep = [&](const char* name, const char* what, double target,
                        const char* flag, const char* pattern) {
    return Comparison{
        name,
        absl::StrCat("Search 1 GiB of logs for ", what),
        "rg -z on zstd files",
        target,
        1,
        std::bind_front(&TraceArena::Grep, arena, flag, pattern),
        std::bind_front(&TraceArena::Ripgrep, arena, flag, pattern),
        load};
  };
  return {
      grep("grep-rare", "a rare message", 5, "-F", "Memory access fault"),
      grep("grep-address", "one address", 5, "-F", "0x7f3a91c4e000"),
      grep("grep-name", "a kernel's name, made of common words", 5, "-F",
           "triton_poi_fused_gelu_cat_mean_77"),
      grep("grep-regex", "a rare expression", 5, "-E",
           "fault by GPU node-[0-9]+|GPU Hang"),
      grep("grep-common", "a string on one line in 60", 1, "-F", "ShaderName"),
      {.name = "trace-size",
       .work = "Disk for 1 GiB of logs, with the search index",
       .peer_name = "zstd -3",
       .target = 1 / 1.3,
       .before_round = load,
       .sizes = std::bind_front(&TraceArena::Sizes, arena)},
      {"trace-add", "Upload a 1 GiB log, with masking and parsing", "zstd -3",
       0.25, 1, std::bind_front(&TraceArena::UploadLargeLog, arena),
       std::bind_front(&TraceArena::CompressLargeLog, arena), make_large},
      {"trace-page", "Open the last 1,000 lines of a 1 GiB trace",
       "The same of a 1 MiB trace", 1 / 3.0, 100,
       std::bind_front(&TraceArena::OpenLastPage, arena, true),
       std::bind_front(&TraceArena::OpenLastPage, arena, false), make_large},
  };
}

}  // namespace tunebank
