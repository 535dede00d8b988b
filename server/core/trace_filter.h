#ifndef TUNEBANK_SERVER_CORE_TRACE_FILTER_H_
#define TUNEBANK_SERVER_CORE_TRACE_FILTER_H_

#include <utility>

#include "absl/status/statusor.h"
#include "server/core/caller.h"
#include "storage/engine/engine.h"
#include "tunebank/v1/trace.pb.h"

namespace tunebank {

// A v1::TraceFilter, checked and ready to apply. Immutable.
class TraceFilter {
 public:
  // InvalidArgument if a field is malformed; NotFound for an unknown tag.
  static absl::StatusOr<TraceFilter> Create(const Reader& reader,
                                            const Caller& caller,
                                            v1::TraceFilter filter);

  bool Matches(const v1::TraceInfo& trace) const;

 private:
  explicit TraceFilter(v1::TraceFilter canonical)
      : filter_(std::move(canonical)) {}

  v1::TraceFilter filter_;
};

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_TRACE_FILTER_H_
