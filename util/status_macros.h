#ifndef TUNEBANK_UTIL_STATUS_MACROS_H_
#define TUNEBANK_UTIL_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns `expression`, an absl::Status, from the caller unless it is OK.
#define RETURN_IF_ERROR(expression)                                     \
  do {                                                                  \
    if (absl::Status macro_status = (expression); !macro_status.ok()) { \
      return macro_status;                                              \
    }                                                                   \
  } while (false)

// Moves the value of `expression`, an absl::StatusOr, into `target`, which may
// be a declaration, or returns its error from the caller.
#define ASSIGN_OR_RETURN(target, expression)                          \
  TUNEBANK_ASSIGN_OR_RETURN(TUNEBANK_JOIN(result_, __LINE__), target, \
                            expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define TUNEBANK_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TUNEBANK_JOIN(a, b) TUNEBANK_JOIN_EXPANDED(a, b)
#define TUNEBANK_JOIN_EXPANDED(a, b) a##b

#endif  // TUNEBANK_UTIL_STATUS_MACROS_H_
