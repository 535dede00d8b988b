#ifndef TUNEBANK_SERVER_WEB_PAGES_H_
#define TUNEBANK_SERVER_WEB_PAGES_H_

// The pages that a signed-in caller can see; docs/web.md gives their
// parameters. Thread-safe. Errors are the core's.

#include "absl/status/statusor.h"
#include "server/web/page.h"

namespace tunebank {

using PageResult = absl::StatusOr<HttpResponse>;

PageResult OverviewPage(const PageRequest& request);
PageResult SearchPage(const PageRequest& request);
PageResult KernelPage(const PageRequest& request);
PageResult EntryPage(const PageRequest& request);
PageResult WhyPage(const PageRequest& request);

PageResult TracePage(const PageRequest& request);
PageResult TraceDownload(const PageRequest& request);
PageResult TraceDiffPage(const PageRequest& request);
PageResult TracesPage(const PageRequest& request);

PageResult BundlesPage(const PageRequest& request);
PageResult BundlePage(const PageRequest& request);
PageResult DiffPage(const PageRequest& request);

PageResult WantedPage(const PageRequest& request);
PageResult DebugPage(const PageRequest& request);
PageResult LogPage(const PageRequest& request);

// Tells what an action would change and, on a POST, does it.
PageResult ConfirmPage(const PageRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_PAGES_H_
