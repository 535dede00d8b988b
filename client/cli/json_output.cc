#include "client/cli/json_output.h"

#include <map>
#include <string>

#include "client/cli/terminal.h"
#include "client/formats/json_text.h"
#include "proto/match.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {

std::string JsonText(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true,
                    Json::error_handler_t::replace);
}

void PrintJson(const Json& value) { PrintBytes(JsonText(value) + "\n"); }

Json ToJson(const v1::Answer& answer) {
  Json object = {{"hit", IsHit(answer)}, {"match", NameOf(answer.match())}};
  if (IsHit(answer)) AddConfigToJson(answer.config(), answer.time_us(), object);
  object["unchecked"] = answer.unchecked();
  object["differences"] = answer.differences();
  return object;
}

Json ToJson(const v1::BundleInfo& bundle) {
  return {{"bundle", bundle.name()},
          {"version", bundle.version()},
          {"date", FormatDate(bundle.unix_seconds())},
          {"writer", bundle.writer()},
          {"labels", std::map<std::string, std::string>(bundle.labels().begin(),
                                                        bundle.labels().end())},
          {"files", bundle.file_count()},
          {"trace_count", bundle.trace_count()},
          {"size_bytes", bundle.size_bytes()},
          {"digest", bundle.digest()},
          {"counts", ToJson(bundle.counts())}};
}

Json ToJson(const v1::Counts& counts) {
  return {{"read", counts.read()},           {"added", counts.added()},
          {"replaced", counts.replaced()},   {"unchanged", counts.unchanged()},
          {"outranked", counts.outranked()}, {"rejected", counts.rejected()}};
}

Json ToJson(const v1::Entry& entry) {
  Json object;
  AddToJson(KeyParts::Of(entry.key()), object);
  AddToJson(entry.environment(), object);
  object["winner"] = entry.has_winner() ? ToJson(entry.winner()) : Json();
  return object;
}

Json ToJson(const v1::Stats& stats) {
  Json counts = Json::array();
  for (const v1::Stats::EntryCount& count : stats.entry_counts()) {
    counts.push_back({{"producer", count.producer()},
                      {"arch", count.arch()},
                      {"entries", count.entries()}});
  }
  return {{"entries", stats.entries()},
          {"bundle_versions", stats.bundle_versions()},
          {"traces", stats.traces()},
          {"trace_bytes", stats.trace_bytes()},
          {"blobs", stats.blobs()},
          {"blob_bytes", stats.blob_bytes()},
          {"redis_refusals", stats.redis_refusals()},
          {"hits", stats.hits()},
          {"misses", stats.misses()},
          {"entry_counts", counts}};
}

Json ToJson(const v1::Submission& submission) {
  const v1::Origin& origin = submission.origin();
  Json object;
  AddToJson(submission.measurement(), object);
  object["mode"] = NameOf(origin.mode());
  object["date"] = FormatDate(origin.unix_seconds());
  object["writer"] = origin.writer();
  if (!origin.bundle().empty()) {
    object["bundle"] = origin.bundle();
    object["version"] = origin.bundle_version();
    object["file"] = submission.file();
    object["line"] = submission.measurement().line();
  }
  return object;
}

Json ToJson(const v1::TraceInfo& trace) {
  Json object = {{"id", trace.id()},
                 {"name", trace.name()},
                 {"size_bytes", trace.size_bytes()},
                 {"lines", trace.line_count()},
                 {"date", FormatDate(trace.unix_seconds())},
                 {"writer", trace.writer()}};
  if (trace.has_key()) {
    AddToJson(KeyParts::Of(trace.key()), object);
    AddToJson(trace.environment(), object);
  } else {
    object["bundle"] = trace.bundle();
    object["version"] = trace.bundle_version();
  }
  return object;
}

}  // namespace tunebank
