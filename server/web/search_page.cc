#include <string>
#include <utility>

#include "proto/describe.h"
#include "proto/limits.h"
#include "server/web/links.h"
#include "server/web/pages.h"
#include "server/web/views.h"
#include "util/csv.h"

namespace tunebank {
namespace {

constexpr uint32_t kEntriesPerPage = 50;

void AppendEntryRow(const v1::Entry& entry, std::string& out) {
  const v1::Key& key = entry.key();
  const v1::Measurement& winner = entry.winner().measurement();
  AppendCsvCells({key.producer(), key.kernel(), key.signature(), key.arch(),
                  Describe(entry.environment()),
                  winner.time_us() > 0 ? FormatNumber(winner.time_us()) : "",
                  Printable(winner.config()),
                  entry.has_winner() ? DescribeSource(entry.winner()) : ""},
                 out);
}

// Every page, and not only the one that is shown.
HttpResponse EntriesAsCsv(const PageRequest& request,
                          v1::ListEntriesRequest query) {
  query.clear_page();
  query.mutable_page()->set_size(limits::kPageSize);
  return {
      .content_type = "text/csv; charset=utf-8",
      .headers = {{"Content-Disposition", "attachment; filename=entries.csv"}},
      .next_piece =
          [&catalog = request.bank.catalog, caller = request.caller, query,
           more = true,
           piece = std::string(
               "producer,kernel,signature,arch,environment,time_us,config,"
               "source\n")]() mutable -> absl::StatusOr<std::string> {
        while (more && piece.empty()) {
          ASSIGN_OR_RETURN(const v1::ListEntriesResponse page,
                           catalog.ListEntries(caller, query));
          for (const v1::Entry& entry : page.entries())
            AppendEntryRow(entry, piece);
          query.mutable_page()->set_token(page.next_page_token());
          more = !page.next_page_token().empty();
        }
        return std::exchange(piece, "");
      }};
}

}  // namespace

PageResult SearchPage(const PageRequest& request) {
  request.bank.entries.ExpectSearches();
  v1::ListEntriesRequest query;
  v1::EntryFilter& filter = *query.mutable_filter() = EntryFilterOf(request);
  filter.set_text(request["q"]);
  ASSIGN_OR_RETURN(const v1::FindingKind finding,
                   request.Choice("finding", kFindingKinds));
  filter.set_finding(finding);
  if (!request["bundle"].empty()) {
    ASSIGN_OR_RETURN(*query.mutable_bundle(),
                     ParseBundleRef(request["bundle"]));
  }
  *query.mutable_page() = request.Page(kEntriesPerPage);
  ASSIGN_OR_RETURN(const v1::ListEntriesResponse page,
                   request.bank.catalog.ListEntries(request.caller, query));
  if (request["format"] == "csv") return EntriesAsCsv(request, query);
  if (request.WantsJson())
    return JsonResponse({{"entries", ToJsonArray(page.entries())},
                         {"next_page", page.next_page_token()}});

  ASSIGN_OR_RETURN(const v1::Stats stats,
                   request.bank.usage.GetStats(request.caller));
  return request.Render(
      "search", "Entries",
      {{"producer_options", Options(ProducersOf(stats), filter.producer())},
       {"arch_options", Options(ArchsOf(stats), filter.arch())},
       {"finding_options", Options(kFindingKinds, finding)},
       {"entries", ViewsOf(page.entries(), EntryView)},
       {"csv", request.With({{"format", "csv"}, {"page", ""}})},
       {"pager",
        request.Pager(page.next_page_token(), !page.entries().empty())}});
}

}  // namespace tunebank
