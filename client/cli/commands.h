// The CLI's commands. Each prints its own result, and returns an error for the
// caller to print.

#ifndef TUNEBANK_CLIENT_CLI_COMMANDS_H_
#define TUNEBANK_CLIENT_CLI_COMMANDS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/connection.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

// The flags of every command. Each reads those that it defines.
struct Flags {
  bool json = false;
  Selector::Spec selector;
  std::string bundle;  // NAME, NAME@VERSION or, for `get`, a file.
  v1::Mode mode = v1::MODE_IMPROVE;
  std::vector<std::string> traces;  // Files.
  std::string format;

  // put
  std::optional<std::string> config;
  std::string config_file;
  double time_us = 0;
  v1::Outcome outcome = v1::OUTCOME_OK;
  std::string reason;
  // get
  bool fallback = false;
  // push
  std::vector<std::string> paths;
  std::map<std::string, std::string> labels;
  bool dry_run = false;
  bool skip_bad = false;
  // pull
  std::string out;
  // ls
  std::vector<std::string> words;
  bool list_bundles = false;
  std::optional<uint64_t> limit;
  // env
  bool read_only = false;
  // trace
  std::string trace_file;
  std::string trace_name;
  std::string trace_id;
  std::string lines;
};

// How a command that did not fail came out. These are exit statuses.
enum class Finding { kDone = 0, kMiss = 1 };
using CommandResult = absl::StatusOr<Finding>;

CommandResult RunPut(const Flags& flags);
CommandResult RunGet(const Flags& flags);
CommandResult RunPush(const Flags& flags);
CommandResult RunPull(const Flags& flags);
CommandResult RunLs(const Flags& flags);
CommandResult RunShow(const Flags& flags);
CommandResult RunTraceAdd(const Flags& flags);
CommandResult RunTraceLs(const Flags& flags);
CommandResult RunTraceCat(const Flags& flags);
CommandResult RunStats(const Flags& flags);
CommandResult RunEnv(const Flags& flags);
CommandResult RunUi(const Flags& flags);

inline constexpr char kBundleFileFormat[] = "tunebundle";

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_COMMANDS_H_
