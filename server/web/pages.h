// The pages that a signed-in caller can see. Errors are the core's.

#ifndef TUNEBANK_SERVER_WEB_PAGES_H_
#define TUNEBANK_SERVER_WEB_PAGES_H_

#include "absl/status/statusor.h"
#include "server/core/bank.h"
#include "server/web/http_server.h"

namespace tunebank {

struct PageRequest {
  Bank& bank;
  const Caller& caller;
  const HttpRequest& http;
};

// "/": entries that match a search.
absl::StatusOr<HttpResponse> SearchPage(const PageRequest& request);

// "/entry": a key's winners, histories and traces.
absl::StatusOr<HttpResponse> EntryPage(const PageRequest& request);

// "/trace": some lines of a trace.
absl::StatusOr<HttpResponse> TracePage(const PageRequest& request);

// "/trace/raw": all of a trace, to save.
absl::StatusOr<HttpResponse> TraceDownload(const PageRequest& request);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_WEB_PAGES_H_
