#include "proto/json.h"

#include <map>
#include <string>

#include "absl/strings/escaping.h"
#include "proto/describe.h"
#include "proto/match.h"
#include "proto/names.h"
#include "util/text.h"

namespace tunebank {
namespace {

template <typename Trial>
void AddTrialToJson(const Trial& trial, Json& object) {
  AddConfigToJson(trial.config(), trial.time_us(), object);
  if (trial.outcome() != v1::OUTCOME_OK)
    object["outcome"] = NameOf(trial.outcome());
  if (!trial.reason().empty()) object["reason"] = trial.reason();
}

}  // namespace

std::string JsonText(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true,
                    Json::error_handler_t::replace);
}

void AddToJson(const KeyParts& key, Json& object) {
  object["producer"] = std::string(key.producer);
  object["kernel"] = std::string(key.kernel);
  object["signature"] = std::string(key.signature);
  object["arch"] = std::string(key.arch);
}

void AddToJson(const v1::Environment& environment, Json& object) {
  if (!environment.device().empty()) object["device"] = environment.device();
  if (environment.compute_units() != 0)
    object["units"] = environment.compute_units();
  for (const v1::Fact& fact : environment.facts()) {
    object[fact.required() ? "required" : "toolchain"][fact.name()] =
        fact.value();
  }
}

void AddToJson(const v1::Measurement& measurement, Json& object) {
  AddTrialToJson(measurement, object);
  for (const v1::Candidate& candidate : measurement.candidates()) {
    AddTrialToJson(candidate, object["candidates"].emplace_back());
  }
  if (measurement.tuning_seconds() > 0)
    object["tuning_seconds"] = measurement.tuning_seconds();
  if (!measurement.distorted_by().empty())
    object["distorted_by"] = measurement.distorted_by();
  if (!measurement.notes().empty()) object["notes"] = measurement.notes();
}

void AddToJson(const v1::Candidate& candidate, Json& object) {
  AddTrialToJson(candidate, object);
}

void AddToJson(const v1::Wanted& wanted, Json& object) {
  AddToJson(KeyParts::Of(wanted.key()), object);
  AddToJson(wanted.environment(), object);
  object["misses"] = wanted.misses();
  if (wanted.misses() != 0)
    object["last_miss"] = FormatDate(wanted.last_miss_unix_seconds());
  if (wanted.listed()) object["listed"] = true;
}

void AddConfigToJson(const std::string& config, double time_us, Json& object) {
  if (IsUtf8(config)) {
    object["config"] = config;
  } else {
    object["config_base64"] = absl::Base64Escape(config);
  }
  if (time_us > 0) object["time_us"] = time_us;
}

Json ToJson(const v1::Answer& answer) {
  Json object = {{"hit", IsHit(answer)}, {"match", NameOf(answer.match())}};
  if (IsHit(answer)) AddConfigToJson(answer.config(), answer.time_us(), object);
  if (!IsHit(answer)) object["reason"] = NameOf(answer.reason());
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
          {"priority", bundle.priority()},
          {"tags", bundle.tags()},
          {"revoked_by", bundle.revoked_by()},
          {"deleted", bundle.deleted_by() != 0},
          {"counts", ToJson(bundle.counts())}};
}

Json ToJson(const v1::Counts& counts) {
  return {{"read", counts.read()},           {"added", counts.added()},
          {"replaced", counts.replaced()},   {"unchanged", counts.unchanged()},
          {"outranked", counts.outranked()}, {"rejected", counts.rejected()},
          {"changed", counts.changed()},     {"removed", counts.removed()}};
}

Json ToJson(const v1::Entry& entry) {
  Json object;
  AddToJson(KeyParts::Of(entry.key()), object);
  AddToJson(entry.environment(), object);
  object["winner"] = entry.has_winner() ? ToJson(entry.winner()) : Json();
  if (entry.has_finding()) object["finding"] = ToJson(entry.finding());
  return object;
}

Json ToJson(const v1::Act& act) {
  return {{"act", act.id()},
          {"what", DescribeAct(act)},
          {"writer", act.writer()},
          {"reason", act.reason()},
          {"date", FormatDate(act.unix_seconds())},
          {"entries", act.entries()},
          {"winners_changed", act.winners_changed()},
          {"undone_by", act.undone_by() == 0 ? Json() : Json(act.undone_by())}};
}

Json ToJson(const v1::DiffRow& row) {
  const auto side = [](const v1::DiffRow::Result& result) {
    Json object;
    if (result.config().empty()) return object;
    AddToJson(KeyParts::Of(result.key()), object);
    AddToJson(result.environment(), object);
    AddConfigToJson(result.config(), result.time_us(), object);
    return object;
  };
  return {{"change", NameOf(row.change())},
          {"percent", row.percent()},
          {"old", side(row.old_result())},
          {"new", side(row.new_result())}};
}

Json ToJson(const v1::Explanation& explanation) {
  Json object = ToJson(explanation.answer());
  object["entry"] =
      explanation.has_entry() ? ToJson(explanation.entry()) : Json();
  object["reasons"] = explanation.reasons();
  object["candidates"] = Json::array();
  for (const v1::Candidate& candidate : explanation.candidates())
    AddToJson(candidate, object["candidates"].emplace_back());
  object["closest"] = ToJsonArray(explanation.closest());
  return object;
}

Json ToJson(const v1::Neighbour& neighbour) {
  Json object = ToJson(neighbour.entry());
  object["differences"] = neighbour.differences();
  object["distance"] = neighbour.distance();
  return object;
}

Json ToJson(const v1::Suggestion& suggestion) {
  Json object;
  AddConfigToJson(suggestion.config(), 0, object);
  object["share"] = suggestion.share();
  object["from"] = ToJson(suggestion.source());
  return object;
}

Json ToJson(const v1::Wanted& wanted) {
  Json object;
  AddToJson(wanted, object);
  return object;
}

Json ToJson(const v1::WinnerChange& change) {
  Json object;
  AddToJson(KeyParts::Of(change.key()), object);
  AddToJson(change.environment(), object);
  object.update({{"before", nullptr}, {"after", nullptr}});
  if (change.has_before()) AddToJson(change.before(), object["before"]);
  if (change.has_after()) AddToJson(change.after(), object["after"]);
  return object;
}

Json ToJson(const v1::DebugRule& rule) {
  return {{"id", rule.id()},
          {"switches", rule.switches()},
          {"arch", rule.arch()},
          {"host", rule.host()},
          {"kernel", rule.kernel()},
          {"until", FormatDate(rule.expiry_unix_seconds())},
          {"writer", rule.writer()}};
}

Json ToJson(const v1::Event& event) {
  Json object = {{"source", event.source()},
                 {"type", event.type()},
                 {"severity", NameOf(event.severity())}};
  if (!event.file().empty()) object["file"] = event.file();
  if (event.file_line() != 0) object["file_line"] = event.file_line();
  if (!event.kernel().empty()) object["kernel"] = event.kernel();
  Json& fields = object["fields"] = Json::object();
  for (const v1::Event::Field& field : event.fields()) {
    const Json value = field.has_integer()  ? Json(field.integer())
                       : field.has_number() ? Json(field.number())
                                            : Json(field.text());
    if (field.name() == "val") {
      fields["val"].push_back(value);
    } else if (!fields.contains(field.name())) {
      fields[field.name()] = value;
    }
  }
  for (const int kind : event.findings())
    object["findings"].push_back(NameOf(static_cast<v1::FindingKind>(kind)));
  return object;
}

Json ToJson(const v1::Finding& finding) {
  Json object = {
      {"kind", NameOf(finding.kind())}, {"summary", finding.summary()},
      {"line", finding.line()},         {"count", finding.count()},
      {"kernel", finding.kernel()},     {"archs", finding.archs()}};
  if (finding.launch_line() != 0) object["launch_line"] = finding.launch_line();
  if (!finding.trace_id().empty()) object["trace"] = finding.trace_id();
  return object;
}

Json ToJson(const v1::LookupCounts& counts) {
  Json reasons = Json::object();
  for (const v1::LookupCounts::Misses& misses : counts.reasons())
    reasons[NameOf(misses.reason())] = misses.count();
  return {{"name", counts.name()},
          {"hits", counts.hits()},
          {"misses", counts.misses()},
          {"reasons", reasons},
          {"saved_seconds", counts.saved_seconds()}};
}

Json ToJson(const v1::TraceDiff& diff) {
  Json changes = Json::array();
  for (const v1::TraceDiff::Change& change : diff.changes()) {
    changes.push_back({{"old_line", change.old_line()},
                       {"old_count", change.old_count()},
                       {"new_line", change.new_line()},
                       {"new_count", change.new_count()},
                       {"removed", change.removed()},
                       {"added", change.added()}});
  }
  return {{"change_count", diff.change_count()},
          {"removed_lines", diff.removed_lines()},
          {"added_lines", diff.added_lines()},
          {"changes", changes}};
}

Json ToJson(const v1::TraceLine& line) {
  Json object = {{"line", line.number()}, {"text", line.text()}};
  if (line.cut()) object["cut"] = true;
  if (line.has_event()) object.update(ToJson(line.event()));
  return object;
}

Json ToJson(const v1::Stats& stats) {
  Json counts = Json::array();
  for (const v1::Stats::EntryCount& count : stats.entry_counts()) {
    counts.push_back({{"producer", count.producer()},
                      {"arch", count.arch()},
                      {"entries", count.entries()}});
  }
  Json history = Json::array();
  for (const v1::Stats::Minute& minute : stats.history()) {
    history.push_back({{"date", FormatDate(minute.unix_seconds())},
                       {"hits", minute.hits()},
                       {"misses", minute.misses()}});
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
          {"miss_reasons", ToJson(stats.lookups())["reasons"]},
          {"saved_seconds", stats.lookups().saved_seconds()},
          {"history", history},
          {"entry_counts", counts},
          {"by_arch", ToJsonArray(stats.by_arch())},
          {"by_kernel", ToJsonArray(stats.by_kernel())},
          {"by_job", ToJsonArray(stats.by_job())}};
}

Json ToJson(const v1::Submission& submission) {
  const v1::Origin& origin = submission.origin();
  Json object;
  AddToJson(submission.measurement(), object);
  object["mode"] = NameOf(origin.mode());
  object["date"] = FormatDate(origin.unix_seconds());
  object["writer"] = origin.writer();
  if (submission.superseded()) object["superseded"] = true;
  if (!submission.revoked_by().empty())
    object["revoked_by"] = submission.revoked_by();
  if (submission.pinned_by() != 0) object["pinned_by"] = submission.pinned_by();
  if (!origin.bundle().empty()) {
    object["bundle"] = origin.bundle();
    object["version"] = origin.bundle_version();
    object["file"] = submission.file();
    object["line"] = submission.measurement().line();
  }
  return object;
}

Json ToJson(const v1::Token& token) {
  return {{"id", token.id()},
          {"name", token.name()},
          {"role", NameOf(token.role())},
          {"namespaces", token.namespaces()},
          {"read_namespaces", token.read_namespaces()},
          {"date", FormatDate(token.unix_seconds())},
          {"expires", token.expiry_unix_seconds() == 0
                          ? Json()
                          : Json(FormatDate(token.expiry_unix_seconds()))}};
}

Json ToJson(const v1::TraceInfo& trace) {
  Json object = {{"id", trace.id()},
                 {"name", trace.name()},
                 {"size_bytes", trace.size_bytes()},
                 {"lines", trace.line_count()},
                 {"date", FormatDate(trace.unix_seconds())},
                 {"writer", trace.writer()},
                 {"state", NameOf(trace.state())},
                 {"archs", trace.archs()},
                 {"switches", trace.switches()},
                 {"masked_secrets", trace.masked_secrets()},
                 {"finding_counts", Json::object()}};
  for (const v1::TraceInfo::FindingCount& each : trace.finding_counts())
    object["finding_counts"][NameOf(each.kind())] = each.count();
  if (!trace.kernel_lines().empty())
    object["kernel_lines"] = trace.kernel_lines();
  if (trace.has_key()) {
    AddToJson(KeyParts::Of(trace.key()), object);
    AddToJson(trace.environment(), object);
  } else if (!trace.bundle().empty()) {
    object["bundle"] = trace.bundle();
    object["version"] = trace.bundle_version();
  }
  return object;
}

}  // namespace tunebank
