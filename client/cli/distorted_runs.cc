#include "client/cli/distorted_runs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <system_error>

#include "proto/debug_switches.h"
#include "proto/limits.h"
#include "util/files.h"
#include "util/random.h"

namespace tunebank {
namespace {

// A note is a folder of two files, whose times are the run's start and end.
std::filesystem::path NotesFolder() {
  Variables variables = CurrentVariables();
  const std::string& state = variables["XDG_STATE_HOME"];
  return std::filesystem::path(
             state.empty() ? variables["HOME"] + "/.local/state" : state) /
         "tunebank" / "distorted-runs";
}

}  // namespace

DistortedRun::DistortedRun(const std::string& distortion)
    : note_(NotesFolder() / RandomHex(8)) {
  const DistortedRuns deletes_old_notes;
  WriteFile(note_ / "start", distortion).IgnoreError();
  WriteFile(note_ / "end", "").IgnoreError();
  // The end stays ahead of the clock, because the command itself may push.
  const auto extend = [this] { EndIn(std::chrono::seconds(10)); };
  extend();
  extender_.emplace(absl::Seconds(1), extend);
}

DistortedRun::~DistortedRun() {
  extender_.reset();
  // By the file system's clock, which is coarser than ours.
  utimensat(AT_FDCWD, (note_ / "end").c_str(), nullptr, 0);
}

void DistortedRun::EndIn(std::chrono::seconds time) const {
  std::error_code ignored;
  last_write_time(note_ / "end",
                  std::filesystem::file_time_type::clock::now() + time,
                  ignored);
}

DistortedRuns::DistortedRuns() {
  const auto oldest =
      std::filesystem::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (std::filesystem::directory_iterator note(NotesFolder(), error), end;
       note != end; note.increment(error)) {
    const Interval interval = {
        last_write_time(note->path() / "start", error),
        last_write_time(note->path() / "end", error),
        ReadFile(note->path() / "start", limits::kLabelBytes).value_or("")};
    if (last_write_time(note->path(), error) < oldest &&
        interval.end < oldest) {
      remove_all(note->path(), error);
    } else {
      intervals_.push_back(interval);
    }
  }
}

std::string DistortedRuns::DistortionOf(
    const std::filesystem::path& file) const {
  if (intervals_.empty()) return "";
  std::error_code error;
  const auto written = last_write_time(file, error);
  for (const Interval& interval : intervals_) {
    if (!error && interval.start <= written && written <= interval.end)
      return interval.distortion;
  }
  return "";
}

}  // namespace tunebank
