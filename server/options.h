#ifndef TUNEBANK_SERVER_OPTIONS_H_
#define TUNEBANK_SERVER_OPTIONS_H_

// What an operator chooses. docs/server.md describes each.

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>

#include "proto/local_server.h"
#include "server/core/auth.h"
#include "server/core/retention.h"
#include "server/log.h"
#include "util/address.h"

namespace tunebank {

struct ServerOptions {
  std::filesystem::path data = DefaultDataFolder();
  std::string storage;  // A PostgreSQL URL, or empty for RocksDB in `data`.
  Address grpc = {"127.0.0.1", 7410};
  Address redis = {"127.0.0.1", 7411};
  Address http = {"127.0.0.1", 7412};
  std::string public_host;
  size_t cache_mib = 256;

  // Paths, which may be empty.
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_client_authority;
  std::string token_file;
  bool allow_plaintext = false;
  AccessOptions access;  // Without its token.

  Budgets budgets;
  LogFormat log_format = LogFormat::kText;
};

// What tunebankd was asked to do.
struct ServerCommand {
  enum class Kind { kServe, kRestore, kCheck, kCopy };
  Kind kind = Kind::kServe;
  std::string argument;
  ServerOptions options;
};

// Reads the flags, the config file and the environment. Having printed help or
// an error, it gives an exit status.
std::variant<ServerCommand, int> ParseServerCommand(int argc, char** argv);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_OPTIONS_H_
