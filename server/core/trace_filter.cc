#include "server/core/trace_filter.h"

#include <algorithm>
#include <string>

#include "proto/arch.h"
#include "proto/key.h"
#include "server/core/bundle_reader.h"
#include "util/status_macros.h"

namespace tunebank {

absl::StatusOr<TraceFilter> TraceFilter::Create(const Reader& reader,
                                                const Caller& caller,
                                                v1::TraceFilter filter) {
  RETURN_IF_ERROR(ResolveTag(reader, caller, *filter.mutable_bundle()));
  if (!filter.producer().empty()) {
    ASSIGN_OR_RETURN(*filter.mutable_producer(),
                     CanonicalProducer(filter.producer()));
  }
  if (!filter.arch().empty()) {
    ASSIGN_OR_RETURN(const Target target, ParseTarget(filter.arch()));
    filter.set_arch(target.arch);
  }
  return TraceFilter(std::move(filter));
}

bool TraceFilter::Matches(const v1::TraceInfo& trace) const {
  const auto fits = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  const auto& archs = trace.archs();
  const auto& counts = trace.finding_counts();
  return fits(filter_.id(), trace.id()) &&
         fits(filter_.producer(), trace.key().producer()) &&
         fits(filter_.kernel(), trace.key().kernel()) &&
         fits(filter_.bundle().name(), trace.bundle()) &&
         (filter_.bundle().version() == 0 ||
          filter_.bundle().version() == trace.bundle_version()) &&
         trace.unix_seconds() >= filter_.since_unix_seconds() &&
         (fits(filter_.arch(), trace.key().arch()) ||
          std::count(archs.begin(), archs.end(), filter_.arch()) != 0) &&
         (filter_.finding() == v1::FINDING_NONE ||
          std::any_of(counts.begin(), counts.end(), [&](const auto& each) {
            return each.kind() == filter_.finding();
          }));
}

}  // namespace tunebank
