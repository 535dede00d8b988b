#include "client/cli/remote.h"

#include <filesystem>

#include "client/cli/terminal.h"
#include "util/files.h"
#include "util/text.h"

namespace tunebank {

absl::StatusOr<std::unique_ptr<Connection>> ConnectToServer() {
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::FromEnvironment());
  return Connection::Open(endpoint, {});
}

absl::StatusOr<v1::TraceInfo> UploadTrace(Connection& connection,
                                          const Selector& selector,
                                          const std::string& file,
                                          const std::string& name) {
  v1::AddTraceRequest::Header header;
  selector.AddTo(header);
  header.set_name(name.empty() ? TraceName(file) : Printable(name));
  ProgressBar progress(FileSize(TracePath(file)));
  return connection.AddTrace(header, [&](ByteSink send) {
    return ReadPieces(TracePath(file), [&](absl::string_view piece) {
      progress.Advance(piece.size());
      return send(piece);
    });
  });
}

std::string TracePath(const std::string& file) {
  return file == "-" ? "/dev/stdin" : file;
}

std::string TraceName(const std::string& file) {
  return Printable(std::filesystem::path(TracePath(file)).filename().string());
}

}  // namespace tunebank
