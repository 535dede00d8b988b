#ifndef TUNEBANK_LOGS_SUMMARY_H_
#define TUNEBANK_LOGS_SUMMARY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "logs/log_parser.h"
#include "logs/scanner.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// A line that names a kernel.
struct Mention {
  uint64_t line = 0;
  std::vector<uint64_t> shape;  // The sizes that it gives, if any.
};

// A Triton kernel that Inductor generated.
struct GeneratedKernel {
  uint64_t line = 0;
  std::string name;
  std::string size_hints;  // "x=1024,r0_=64".
  std::string target;      // "90", "gfx942".
  uint32_t compute_units = 0;
};

// What matters in a log.
struct LogAccount {
  struct Kernel {
    std::vector<Mention> mentions;
    std::vector<size_t> findings;  // Their places.
  };

  // Each distinct one, in the log's order.
  std::vector<v1::Finding> findings;
  // Those that were looked for and that the log names: as a word, with
  // Inductor's number after it, or mangled.
  std::map<std::string, Kernel> kernels;
  // By the name of the kernel's file.
  std::map<std::string, GeneratedKernel> generated;
};

// The whole numbers in a shape or a signature, sorted: "M=8,in=f16:4x2" gives
// 2, 4 and 8.
std::vector<uint64_t> SizesIn(absl::string_view text);

// Reads a log once, and keeps a bounded account of what matters in it. Not
// thread-safe.
class LogSummary {
 public:
  // It also notes where the log names each of `kernels`.
  explicit LogSummary(std::vector<std::string> kernels = {});

  // The next whole lines. Only the log's last, or a piece of a very long one,
  // may lack its line feed.
  void Add(absl::string_view lines);

  // Sets the findings and their counts.
  void Describe(v1::TraceInfo& info) const;

  LogAccount TakeAccount() && { return std::move(account_); }

 private:
  struct Launch {
    std::string kernel;
    uint64_t line = 0;
  };

  std::vector<std::string> KernelsIn(absl::string_view text) const;
  void NoteEvent(uint64_t line, const v1::Event& event);
  void NoteFinding(v1::FindingKind kind, uint64_t line, const v1::Event& event);
  bool IsAboutOneShape(absl::string_view line);
  void NoteNames(absl::string_view lines);

  std::vector<std::string> kernels_;
  Scanner kernel_scanner_;
  std::vector<int> plain_mentions_;  // For each kernel.
  size_t shaped_mentions_ = 0;
  LogParser parser_;
  LogParser line_parser_;  // For lines out of their order.
  uint64_t next_line_ = 1;

  // By rank or process; "" has the last of all.
  absl::flat_hash_map<std::string, Launch> launches_;
  std::map<v1::FindingKind, uint64_t> counts_;
  std::map<v1::FindingKind, size_t> distinct_counts_;
  absl::flat_hash_map<size_t, size_t>
      finding_places_;  // By a hash of its text.
  LogAccount account_;
};

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_SUMMARY_H_
