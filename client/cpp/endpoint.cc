#include "client/cpp/endpoint.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/local_server.h"

namespace tunebank {
namespace {

std::string Setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : std::string(absl::StripAsciiWhitespace(value));
}

std::string UserAtHost() {
  const std::string user = Setting("USER");
  return absl::StrCat(user, user.empty() ? "" : "@", HostName());
}

std::string JobName() {
  for (const char* variable :
       {"TUNEBANK_JOB", "CI_JOB_NAME", "GITHUB_JOB", "SLURM_JOB_NAME"}) {
    if (std::string name = Setting(variable); !name.empty()) return name;
  }
  return "";
}

}  // namespace

std::string HostName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

absl::StatusOr<Endpoint> Endpoint::FromEnvironment() {
  Endpoint endpoint = {.url = Setting("TUNEBANK_URL"),
                       .token = Setting("TUNEBANK_TOKEN"),
                       .name_space = Setting("TUNEBANK_NAMESPACE"),
                       .writer = Setting("TUNEBANK_WRITER"),
                       .job = JobName(),
                       .tls_authority = Setting("TUNEBANK_TLS_CA"),
                       .tls_certificate = Setting("TUNEBANK_TLS_CERT"),
                       .tls_key = Setting("TUNEBANK_TLS_KEY")};
  if (endpoint.writer.empty()) endpoint.writer = UserAtHost();
  if (!endpoint.url.empty() && !endpoint.token.empty()) return endpoint;

  const absl::StatusOr<LocalServer> local =
      LocalServer::Read(DefaultDataFolder());
  if (local.ok()) {
    const std::string local_url =
        (local->tls ? "grpcs://" : "grpc://") + local->grpc;
    if (endpoint.url.empty()) endpoint.url = local_url;
    if (endpoint.url == local_url && endpoint.token.empty()) {
      endpoint.token = local->token;
    }
  } else if (endpoint.url.empty()) {
    return absl::UnavailableError(absl::StrCat(
        local.status().message(),
        "; start tunebankd, or set TUNEBANK_URL and TUNEBANK_TOKEN"));
  }
  return endpoint;
}

}  // namespace tunebank
