// What the commands share in talking to the server.

#ifndef TUNEBANK_CLIENT_CLI_REMOTE_H_
#define TUNEBANK_CLIENT_CLI_REMOTE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/connection.h"
#include "proto/limits.h"
#include "proto/selector.h"
#include "util/status_macros.h"

namespace tunebank {

// To the server that the environment names.
absl::StatusOr<std::unique_ptr<Connection>> ConnectToServer(
    const Connection::Timeouts& timeouts = {});

// The same server, in another namespace.
absl::StatusOr<std::unique_ptr<Connection>> ConnectToNamespace(
    const std::string& name_space);

// For a call that may have to read or rewrite much of the store.
inline constexpr Connection::Timeouts kLongCall = {.call = absl::Minutes(30)};

// Calls a listing page by page, until `visit(response)` returns false.
template <typename Request, typename Visitor>
absl::Status ForEachPage(Connection& connection, Request request,
                         Visitor visit) {
  request.mutable_page()->set_size(limits::kPageSize);
  do {
    ASSIGN_OR_RETURN(const auto response, connection.Call(request));
    if (!visit(response)) break;
    request.mutable_page()->set_token(response.next_page_token());
  } while (!request.page().token().empty());
  return absl::OkStatus();
}

absl::StatusOr<v1::TraceInfo> GetTrace(Connection& connection,
                                       const std::string& id);

// For a trace of the entry that `spec` names or, if that is empty or only an
// arch, of none.
absl::StatusOr<v1::AddTraceRequest::Header> TraceHeaderFor(
    const Selector::Spec& spec);

// Stores a file, or standard input for "-". A header with no name gets the
// file's.
absl::StatusOr<v1::TraceInfo> UploadTrace(Connection& connection,
                                          v1::AddTraceRequest::Header header,
                                          const std::string& file);

// The path to open for a trace that the user named, and its default name.
std::string TracePath(const std::string& file);
std::string TraceName(const std::string& file);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_REMOTE_H_
