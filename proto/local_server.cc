#include "proto/local_server.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <system_error>

#include "proto/limits.h"
#include "util/errors.h"
#include "util/files.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

constexpr char kConnectionFile[] = "connection.json";

std::filesystem::path PathIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

std::filesystem::path DefaultDataFolder() {
  if (auto folder = PathIn("TUNEBANK_DATA"); !folder.empty()) return folder;
  const std::filesystem::path base = PathIn("XDG_DATA_HOME");
  return (base.empty() ? PathIn("HOME") / ".local/share" : base) / "tunebank";
}

absl::StatusOr<LocalServer> LocalServer::Read(
    const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kConnectionFile;
  if (!Exists(path)) {
    return absl::UnavailableError(
        absl::StrCat("no server is running on ", folder.string()));
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kMiB));
  try {
    const auto json = nlohmann::json::parse(text);
    return LocalServer{.grpc = json.at("grpc"),
                       .redis = json.at("redis"),
                       .http = json.at("http"),
                       .token = json.at("token"),
                       .tls = json.value("tls", false)};
  } catch (const nlohmann::json::exception&) {
    // The library's message would quote the file, token and all.
    return BadInput(path.string(), " is damaged; restart the server");
  }
}

void LocalServer::Withdraw(const std::filesystem::path& folder) {
  std::error_code ignored;
  remove(folder / kConnectionFile, ignored);
}

absl::Status LocalServer::Announce(const std::filesystem::path& folder) const {
  nlohmann::json json = {
      {"grpc", grpc}, {"redis", redis}, {"http", http}, {"token", token}};
  if (tls) json["tls"] = true;
  return WriteFile(folder / kConnectionFile, json.dump(2) + "\n",
                   PendingFile::Access::kPrivate);
}

}  // namespace tunebank
