#include "client/cli/remote.h"

#include <filesystem>

#include "client/cli/terminal.h"
#include "client/formats/archive.h"
#include "proto/arch.h"
#include "util/files.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<std::unique_ptr<Connection>> ConnectToServer(
    const Connection::Timeouts& timeouts) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::FromEnvironment());
  return Connection::Open(endpoint, timeouts);
}

absl::StatusOr<std::unique_ptr<Connection>> ConnectToNamespace(
    const std::string& name_space) {
  ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::FromEnvironment());
  endpoint.name_space = name_space;
  return Connection::Open(endpoint, kLongCall);
}

absl::StatusOr<v1::TraceInfo> GetTrace(Connection& connection,
                                       const std::string& id) {
  v1::GetTraceRequest request;
  request.set_id(Printable(id));
  return connection.Call(request);
}

absl::StatusOr<v1::AddTraceRequest::Header> TraceHeaderFor(
    const Selector::Spec& spec) {
  v1::AddTraceRequest::Header header;
  if (spec != Selector::Spec{.arch = spec.arch}) {
    ASSIGN_OR_RETURN(const Selector selector, Selector::Create(spec));
    selector.AddTo(header);
  } else if (!spec.arch.empty()) {
    RETURN_IF_ERROR(ParseTarget(spec.arch).status());
    header.mutable_key()->set_arch(spec.arch);
  }
  return header;
}

absl::StatusOr<v1::TraceInfo> UploadTrace(Connection& connection,
                                          v1::AddTraceRequest::Header header,
                                          const std::string& file) {
  if (header.name().empty()) header.set_name(TraceName(file));
  ProgressBar progress(FileSize(TracePath(file)));
  return connection.AddTrace(header, [&](ByteSink send) {
    return ReadUnpacked(TracePath(file), [&](absl::string_view piece) {
      progress.Advance(piece.size());
      return send(piece);
    });
  });
}

std::string TracePath(const std::string& file) {
  return file == "-" ? "/dev/stdin" : file;
}

std::string TraceName(const std::string& file) {
  return Printable(UnpackedName(TracePath(file)).filename().string());
}

}  // namespace tunebank
