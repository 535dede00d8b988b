// One entry, and why a lookup finds none.

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "proto/describe.h"
#include "proto/limits.h"
#include "server/core/explain.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"

namespace tunebank {
namespace {

constexpr size_t kShownConfigText = 1000;
constexpr size_t kShownNeighbours = 100;
constexpr int kShownCandidates = 200;

std::string FetchCommand(const Caller& caller, const v1::Entry& entry) {
  std::string command =
      caller.name_space == kDefaultNamespace
          ? ""
          : absl::StrCat("TUNEBANK_NAMESPACE=", ShellWord(caller.name_space),
                         " ");
  command += "tunebank get";
  const auto add = [&](absl::string_view flag, const std::string& value) {
    if (!value.empty())
      absl::StrAppend(&command, " --", flag, "=", ShellWord(value));
  };
  const v1::Environment& environment = entry.environment();
  add("producer", entry.key().producer());
  add("kernel", entry.key().kernel());
  add("signature", entry.key().signature());
  add("arch", entry.key().arch());
  add("device", environment.device());
  if (environment.compute_units() != 0)
    add("units", absl::StrCat(environment.compute_units()));
  for (const v1::Fact& fact : environment.facts())
    add("toolchain", fact.name() + "=" + fact.value());
  return command;
}

std::string ConfigActLink(const std::string& action, const v1::Entry& entry,
                          const std::string& config) {
  return KeyLink("/confirm", entry.key(),
                 {{"do", action},
                  {"env", EnvironmentTag(entry.environment())},
                  {"config", UrlHash(config)}});
}

Json SubmissionView(const v1::Submission& submission) {
  const v1::Origin& origin = submission.origin();
  return {{"config",
           ShownFields(submission.measurement().config(), kShownConfigText)},
          {"result", Abbreviated(DescribeResult(submission.measurement()),
                                 kShownConfigText)},
          {"notes",
           Abbreviated(submission.measurement().notes(), kShownConfigText)},
          {"source", DescribeSource(submission)},
          {"source_link",
           origin.bundle().empty()
               ? ""
               : BundleLink(origin.bundle(), origin.bundle_version())},
          {"revoked", !submission.revoked_by().empty()},
          {"mode", NameOf(origin.mode())},
          {"writer", origin.writer()},
          {"date", ShownDate(origin.unix_seconds())}};
}

Json WinnerView(const v1::Entry& entry) {
  if (!entry.has_winner()) return {};
  const std::string& config = entry.winner().measurement().config();
  Json view = SubmissionView(entry.winner());
  view["config"] = Abbreviated(config, 16 * kShownConfigText);
  view["pinned_by"] = entry.winner().pinned_by() == 0
                          ? Json()
                          : Json(entry.winner().pinned_by());
  view["pin"] = ConfigActLink("pin", entry, config);
  view["revoke"] = ConfigActLink("revoke", entry, config);
  return view;
}

Json CandidateBars(
    const v1::Entry& entry,
    const google::protobuf::RepeatedPtrField<v1::Candidate>& tried) {
  double slowest = 0;
  for (const v1::Candidate& each : tried) {
    if (each.outcome() == v1::OUTCOME_OK)
      slowest = std::max(slowest, each.time_us());
  }
  Json bars = Json::array();
  for (int i = 0; i < std::min(tried.size(), kShownCandidates); ++i) {
    const v1::Candidate& each = tried[i];
    const bool ran = each.outcome() == v1::OUTCOME_OK;
    const bool wins = each.config() == entry.winner().measurement().config();
    bars.push_back(
        {{"config", ShownFields(each.config(), kShownConfigText)},
         {"result", Abbreviated(DescribeResult(each), kShownConfigText)},
         {"width", ran ? BarWidth(each.time_us(), slowest) : ""},
         {"wins", wins},
         {"pin",
          ran && !wins ? ConfigActLink("pin", entry, each.config()) : ""}});
  }
  return bars;
}

absl::StatusOr<v1::Explanation> ExplainLookup(
    const PageRequest& request, const v1::Key& key,
    const v1::Environment& environment) {
  v1::ExplainRequest query;
  *query.mutable_key() = key;
  *query.mutable_environment() = environment;
  return Explain(*request.bank.engine, request.bank.entries, request.caller,
                 query);
}

}  // namespace

PageResult EntryPage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::GetEntriesResponse found, EntriesOf(request));
  const v1::Entry& entry = found.entries(0);
  v1::Explanation why;
  if (entry.has_winner()) {
    ASSIGN_OR_RETURN(why,
                     ExplainLookup(request, entry.key(), entry.environment()));
  }
  const auto tried =
      TriedConfigs({entry.history().rbegin(), entry.history().rend()});
  ASSIGN_OR_RETURN(std::vector<v1::Entry> siblings,
                   request.bank.catalog.ListOnEveryArch(
                       request.caller, KeyParts::Of(entry.key())));
  const size_t sibling_count = siblings.size();
  siblings.resize(std::min(sibling_count, kShownNeighbours));
  if (request.WantsJson()) {
    Json object = ToJson(entry);
    object.update({{"reasons", why.reasons()},
                   {"history", ToJsonArray(entry.history())},
                   {"traces", ToJsonArray(entry.traces())},
                   {"same_shape", ToJsonArray(siblings)}});
    return JsonResponse(object);
  }

  Json values = KeyView(entry.key(), entry.environment());
  const auto sibling_view = [&](const v1::Entry& other) {
    Json view = EntryView(other);
    view["is_this"] = view["link"] == values["link"];
    return view;
  };
  values["siblings"] =
      sibling_count > 1 ? ViewsOf(siblings, sibling_view) : Json::array();
  values.update({{"signature", ShownFields(entry.key().signature(),
                                           limits::kSignatureBytes)},
                 {"environment", Describe(entry.environment())},
                 {"winner", WinnerView(entry)},
                 {"reasons", why.reasons()},
                 {"command", FetchCommand(request.caller, entry)},
                 {"candidates", CandidateBars(entry, tried)},
                 {"more_candidates", tried.size() > kShownCandidates},
                 {"more_siblings", sibling_count > siblings.size()},
                 {"history", ViewsOf(entry.history(), SubmissionView)},
                 {"traces", ViewsOf(entry.traces(), TraceView)}});
  return request.Render("entry", entry.key().kernel(), std::move(values));
}

PageResult WhyPage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::Environment environment, EnvironmentOf(request));
  ASSIGN_OR_RETURN(const Selector selector,
                   Selector::Create(KeyParts::Of(KeyOf(request)), environment));
  v1::Entry asked;
  selector.AddTo(asked);
  ASSIGN_OR_RETURN(const v1::Explanation why,
                   ExplainLookup(request, asked.key(), asked.environment()));
  if (request.WantsJson()) return JsonResponse(ToJson(why));
  if (why.has_entry())
    return RedirectTo(EntryLink(why.entry().key(), why.entry().environment()));
  const auto neighbour_view = [](const v1::Neighbour& neighbour) {
    Json view = EntryView(neighbour.entry());
    view["differences"] =
        ViewsOf(neighbour.differences(),
                [](const std::string& each) { return Abbreviated(each, 200); });
    return view;
  };
  Json values = KeyView(asked.key(), asked.environment());
  values.update(
      {{"reason", NameOf(why.answer().reason())},
       {"differences", absl::StrJoin(why.answer().differences(), "; ")},
       {"closest", ViewsOf(why.closest(), neighbour_view)}});
  return request.Render("why", "Why it misses", std::move(values));
}

}  // namespace tunebank
