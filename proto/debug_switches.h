// The debug switches that a user or a rule may ask for, and nothing else. The
// list is debug_switches.json, which the Python client has a copy of:
//
//   values    what may follow "NAME=", as a regular expression
//   default   the value of a bare NAME
//   sets      variables; "{}" is the value, and with `after` the text joins
//             what the variable has already
//   distorts  values of those variables that slow kernels down
//   at_start  it has no effect on a process that is running already

#ifndef TUNEBANK_PROTO_DEBUG_SWITCHES_H_
#define TUNEBANK_PROTO_DEBUG_SWITCHES_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tunebank {

using Variables = std::map<std::string, std::string>;

// This process's environment.
Variables CurrentVariables();

// Sets the variables of "NAME" or "NAME=VALUE". InvalidArgument, with nothing
// set, if the name or the value is not on the list.
absl::Status ApplySwitch(absl::string_view text, Variables& variables);

// Only the check.
absl::Status CheckSwitch(absl::string_view text);

// Splits each of `lists` at its commas, and checks each switch.
absl::StatusOr<std::vector<std::string>> ParseSwitches(
    const std::vector<std::string>& lists);

// "amd, amd_serialize, ...".
std::string SwitchNames();

// A setting that distorts kernels' times, like "AMD_LOG_LEVEL=3", or empty.
std::string FindDistortion(const Variables& variables);

}  // namespace tunebank

#endif  // TUNEBANK_PROTO_DEBUG_SWITCHES_H_
