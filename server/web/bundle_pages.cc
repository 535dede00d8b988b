// Bundles, their versions, and the differences between two.

#include <map>
#include <vector>

#include "absl/strings/str_format.h"
#include "proto/changes.h"
#include "proto/describe.h"
#include "server/core/bundle_reader.h"
#include "server/core/diff.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"
#include "util/url.h"

namespace tunebank {
namespace {

constexpr uint32_t kBundlesPerPage = 50;
constexpr size_t kDiffRowsPerPage = 100;

absl::StatusOr<v1::BundleInfo> BundleNamed(const PageRequest& request,
                                           const std::string& text) {
  ASSIGN_OR_RETURN(const v1::BundleRef ref, ParseBundleRef(text));
  return ResolveBundle(*request.bank.engine, request.caller, ref);
}

absl::StatusOr<v1::ListBundlesResponse> PageOfBundles(
    const PageRequest& request, const std::string& name) {
  v1::ListBundlesRequest query;
  query.set_name(name);
  *query.mutable_page() = request.Page(kBundlesPerPage);
  return request.bank.bundles.List(request.caller, query);
}

// `versions` are newest first.
Json VersionViews(
    const google::protobuf::RepeatedPtrField<v1::BundleInfo>& versions,
    uint32_t shown) {
  bool has_later = false;
  return ViewsOf(versions, [&](const v1::BundleInfo& version) {
    Json view = BundleView(version);
    const bool stands = IsStanding(version);
    view["is_this"] = version.version() == shown;
    view["diff"] = version.version() == 1 || version.deleted_by() != 0
                       ? ""
                       : FormatUrlTarget({"/diff", {{"new", view["name"]}}});
    view["rollback"] =
        stands && has_later
            ? FormatUrlTarget(
                  {"/confirm", {{"do", "rollback"}, {"bundle", view["name"]}}})
            : "";
    has_later |= stands;
    return view;
  });
}

// The last version before `ref` that stands.
absl::StatusOr<std::string> VersionBefore(const PageRequest& request,
                                          const v1::BundleRef& ref) {
  ASSIGN_OR_RETURN(const v1::BundleInfo later,
                   ResolveBundle(*request.bank.engine, request.caller, ref));
  ASSIGN_OR_RETURN(const auto versions, VersionsOf(*request.bank.engine,
                                                   request.caller, ref.name()));
  for (const v1::BundleInfo& each : versions) {
    if (each.version() < later.version() && IsStanding(each))
      return FormatBundleRef(each.name(), each.version());
  }
  return absl::NotFoundError("no earlier version stands");
}

Json DiffRowView(const v1::DiffRow& row) {
  const v1::DiffRow::Result& shown =
      row.has_new_result() ? row.new_result() : row.old_result();
  const auto side = [](const v1::DiffRow::Result& result) {
    v1::Measurement measurement;
    measurement.set_config(result.config());
    measurement.set_time_us(result.time_us());
    return measurement;
  };
  Json view = KeyView(shown.key(), shown.environment());
  view.update(
      {{"kind", NameOf(row.change())}, {"change", DescribeChange(row)}});
  view.update(ChangeSides(side(row.old_result()), side(row.new_result())));
  return view;
}

}  // namespace

PageResult BundlesPage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::ListBundlesResponse page,
                   PageOfBundles(request, ""));
  if (request.WantsJson())
    return JsonResponse({{"bundles", ToJsonArray(page.bundles())},
                         {"next_page", page.next_page_token()}});
  return request.Render("bundles", "Bundles",
                        {{"bundles", ViewsOf(page.bundles(), BundleView)},
                         {"pager", request.Pager(page.next_page_token(),
                                                 !page.bundles().empty())}});
}

PageResult BundlePage(const PageRequest& request) {
  ASSIGN_OR_RETURN(const v1::BundleInfo bundle,
                   BundleNamed(request, request["name"]));
  ASSIGN_OR_RETURN(const v1::ListBundlesResponse versions,
                   PageOfBundles(request, bundle.name()));
  v1::ListTracesRequest query;
  query.mutable_bundle()->set_name(bundle.name());
  query.mutable_bundle()->set_version(bundle.version());
  ASSIGN_OR_RETURN(const v1::ListTracesResponse traces,
                   request.bank.traces.List(request.caller, query));
  if (request.WantsJson()) {
    Json object = ToJson(bundle);
    object.update({{"traces", ToJsonArray(traces.traces())},
                   {"versions", ToJsonArray(versions.bundles())},
                   {"next_page", versions.next_page_token()}});
    return JsonResponse(object);
  }
  const Parameters labels(bundle.labels().begin(), bundle.labels().end());
  Json values = BundleView(bundle);
  const std::string name = values["name"];
  values.update(
      {{"withdrawn", std::string(CheckNotWithdrawn(*request.bank.engine,
                                                   request.caller, bundle)
                                     .message())},
       {"verdicts", DescribeCounts(bundle.counts())},
       {"files", FormatCount(bundle.file_count(), "file")},
       {"labels",
        ViewsOf(labels,
                [](const auto& label) {
                  return Json{{"name", label.first}, {"value", label.second}};
                })},
       {"search", FormatUrlTarget({"/search", {{"bundle", name}}})},
       {"revoke",
        FormatUrlTarget({"/confirm", {{"do", "revoke"}, {"bundle", name}}})},
       {"traces", ViewsOf(traces.traces(), TraceView)},
       {"versions", VersionViews(versions.bundles(), bundle.version())},
       {"pager",
        request.Pager(versions.next_page_token(), /*found_any=*/true)}});
  return request.Render("bundle", name, std::move(values));
}

PageResult DiffPage(const PageRequest& request) {
  v1::DiffRequest query;
  query.set_noise_percent(kDefaultNoisePercent);
  ASSIGN_OR_RETURN(*query.mutable_new_side()->mutable_bundle(),
                   ParseBundleRef(request["new"]));
  ASSIGN_OR_RETURN(const std::string old,
                   request["old"].empty()
                       ? VersionBefore(request, query.new_side().bundle())
                       : request["old"]);
  ASSIGN_OR_RETURN(*query.mutable_old_side()->mutable_bundle(),
                   ParseBundleRef(old));
  v1::DiffRows all;
  RETURN_IF_ERROR(Diff(*request.bank.engine, request.bank.entries,
                       request.caller, query, MergeInto(all)));
  std::map<v1::Change, uint64_t> counts = {{v1::CHANGE_SAME, all.same()}};
  for (const v1::DiffRow& row : all.rows()) ++counts[row.change()];
  std::vector<v1::DiffRow> rows(
      std::make_move_iterator(all.mutable_rows()->begin()),
      std::make_move_iterator(all.mutable_rows()->end()));
  SortForReview(rows);
  ASSIGN_OR_RETURN(const uint64_t skip, request.Number("page"));
  const auto shown = absl::MakeConstSpan(rows).subspan(
      std::min<uint64_t>(skip, rows.size()), kDiffRowsPerPage);
  const std::string next = shown.end() == rows.data() + rows.size()
                               ? ""
                               : absl::StrCat(skip + kDiffRowsPerPage);
  if (request.WantsJson()) {
    Json object = {{"rows", ToJsonArray(shown)}, {"next_page", next}};
    for (const v1::Change change : kChanges)
      object[NameOf(change)] = counts[change];
    return JsonResponse(object);
  }
  return request.Render("diff", absl::StrCat(old, " to ", request["new"]),
                        {{"summary", DescribeChanges(counts)},
                         {"rows", ViewsOf(shown, DiffRowView)},
                         {"pager", request.Pager(next, /*found_any=*/true)}});
}

}  // namespace tunebank
