// A tuner that `run` has slowed down writes files that look like any others,
// and a debug rule may have done that without the job's knowing. So `run` notes
// when it happened on this machine, and `push` checks when files were written.
// Failures are ignored.

#ifndef TUNEBANK_CLIENT_CLI_DISTORTED_RUNS_H_
#define TUNEBANK_CLIENT_CLI_DISTORTED_RUNS_H_

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "util/periodic.h"

namespace tunebank {

// Notes the time from its making until its end, or until just after the process
// is killed.
class DistortedRun {
 public:
  explicit DistortedRun(const std::string& distortion);
  ~DistortedRun();

 private:
  void EndIn(std::chrono::seconds time) const;

  std::filesystem::path note_;
  std::optional<Periodic> extender_;
};

// The notes of the last 30 days.
class DistortedRuns {
 public:
  DistortedRuns();

  // What was on when the file was last written, or empty.
  std::string DistortionOf(const std::filesystem::path& file) const;

 private:
  struct Interval {
    std::filesystem::file_time_type start;
    std::filesystem::file_time_type end;
    std::string distortion;
  };
  std::vector<Interval> intervals_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_DISTORTED_RUNS_H_
