#include "server/options.h"

#include <CLI/CLI.hpp>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "server/core/tokens.h"
#include "util/text.h"

namespace tunebank {
namespace {

constexpr int kBadUsage = 2;

// Each flag is also a variable: --tls-key is TUNEBANKD_TLS_KEY.
CLI::Option* WithVariable(CLI::Option* option) {
  return option->envname(
      "TUNEBANKD_" +
      absl::StrReplaceAll(absl::AsciiStrToUpper(option->get_lnames()[0]),
                          {{"-", "_"}}));
}

template <typename Value>
CLI::Option* AddSetting(CLI::App& app, const std::string& flag, Value& value,
                        const std::string& type, const std::string& help) {
  return WithVariable(app.add_option(flag, value, help))->type_name(type);
}

void AddAddress(CLI::App& app, const std::string& flag, Address& address,
                const std::string& purpose) {
  const auto set = [flag, &address](const std::string& text) {
    const absl::StatusOr<Address> parsed = Address::Parse(text);
    if (!parsed.ok())
      throw CLI::ValidationError(flag, std::string(parsed.status().message()));
    address = *parsed;
  };
  WithVariable(app.add_option_function<std::string>(
                   flag, set, purpose + "; port 0 picks a free one"))
      ->type_name("HOST:PORT")
      ->default_str(address.ToString());
}

void AddSize(CLI::App& app, const std::string& flag, uint64_t& bytes,
             const std::string& help) {
  AddSetting(app, flag, bytes, "SIZE", help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->default_str(bytes == 0 ? "" : FormatBytes(bytes));
}

template <typename Enum>
void AddChoice(CLI::App& app, const std::string& flag, Enum& chosen,
               const std::map<std::string, Enum>& choices,
               const std::string& help) {
  const auto set = [&chosen, choices](const std::string& name) {
    chosen = choices.at(name);
  };
  WithVariable(app.add_option_function<std::string>(flag, set, help))
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

void AddAccessFlags(CLI::App& app, ServerOptions& options) {
  CLI::Option* certificate =
      AddSetting(app, "--tls-cert", options.tls_certificate, "FILE",
                 "The certificate chain of all three doors, in PEM");
  certificate->needs(
      AddSetting(app, "--tls-key", options.tls_key, "FILE", "Its private key")
          ->needs(certificate));
  AddSetting(app, "--tls-client-ca", options.tls_client_authority, "FILE",
             "Admit only clients with a certificate from this authority")
      ->needs(certificate);
  WithVariable(app.add_flag("--allow-plaintext", options.allow_plaintext,
                            "Listen beyond loopback without TLS"));
  AddSetting(app, "--token-file", options.token_file, "FILE",
             "The server's own token, in place of DIR/token");
  AddChoice(app, "--anonymous", options.access.anonymous_role,
            {{"read", v1::ROLE_READ}, {"write", v1::ROLE_WRITE}},
            "What a client with no token may do");
  AddSetting(app, "--anonymous-namespace", options.access.anonymous_namespaces,
             "NAME", "And where; may repeat")
      ->delimiter(',')
      ->default_str("default")
      ->check([](const std::string& pattern) {
        return std::string(CheckNamespacePattern(pattern).message());
      });
}

void AddBudgetFlags(CLI::App& app, Budgets& budgets) {
  AddSize(app, "--trace-budget", budgets.trace_bytes,
          "Past this much text, the oldest traces expire; 0 for never");
  AddSize(app, "--blob-budget", budgets.blob_bytes,
          "Past this, the least used Redis values go; 0 for never");
  AddSetting(app, "--keep-trace-days", budgets.trace_days, "N",
             "Older traces expire");
  AddSetting(app, "--keep-versions", budgets.bundle_versions, "N",
             "Delete a bundle's versions before its latest N");
  AddSetting(app, "--keep-version-days", budgets.bundle_days, "N",
             "Delete older versions, but never the latest; with both, those "
             "past both");
  AddSize(app, "--disk-limit", budgets.disk_bytes,
          "Refuse writes when the store takes this much");
  AddSize(app, "--min-free", budgets.free_bytes,
          "Refuse writes when its disk has less than this free");
}

}  // namespace

std::variant<ServerCommand, int> ParseServerCommand(int argc, char** argv) {
  ServerCommand command;
  ServerOptions& options = command.options;
  std::string data = options.data;
  CLI::App app("Stores GPU-kernel autotune results and their traces.",
               "tunebankd");
  app.set_version_flag("--version", "tunebankd " TUNEBANK_VERSION);
  const char* config = std::getenv("TUNEBANKD_CONFIG");
  app.set_config("--config", config == nullptr ? "" : config,
                 "A TOML file of these flags, without their dashes",
                 config != nullptr)
      ->type_name("FILE");
  app.allow_config_extras(CLI::config_extras_mode::error);
  AddSetting(app, "--data", data, "DIR", "Where everything is kept")
      ->capture_default_str();
  AddSetting(app, "--storage", options.storage, "URL",
             "Keep the store at postgresql://... instead");
  AddAddress(app, "--grpc", options.grpc,
             "Where compilers and the CLI connect");
  AddAddress(app, "--redis", options.redis, "Where stock PyTorch connects");
  AddAddress(app, "--http", options.http, "Where the web pages are");
  AddSetting(app, "--public-host", options.public_host, "NAME",
             "What clients call this machine, as its certificate has it");
  AddSetting(app, "--cache-mib", options.cache_mib, "N",
             "Memory for hot entries and bundles")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->capture_default_str();
  AddAccessFlags(app, options);
  AddBudgetFlags(app, options.budgets);
  AddChoice(app, "--log-format", options.log_format,
            {{"text", LogFormat::kText}, {"json", LogFormat::kJson}},
            "Text, unless given");

  const auto add_command = [&](const std::string& name,
                               ServerCommand::Kind kind,
                               const std::string& help) {
    return app.add_subcommand(name, help)
        ->fallthrough()
        ->callback([&command, kind] { command.kind = kind; });
  };
  add_command("restore", ServerCommand::Kind::kRestore,
              "Fill an empty store from a backup, and check it")
      ->add_option("FILE", command.argument, "What `tunebank backup` wrote")
      ->required();
  add_command("check", ServerCommand::Kind::kCheck,
              "Check a store that no server is running on");
  add_command("copy", ServerCommand::Kind::kCopy,
              "Copy the store into an empty one, and check it")
      ->add_option("TO", command.argument, "A data folder, or postgresql://...")
      ->required();
  app.require_subcommand(0, 1);
  app.footer(
      "Without a subcommand it serves, and writes DIR/connection.json when it "
      "is ready.\n\nExamples:\n  tunebankd\n"
      "  tunebankd --data /var/lib/tunebank --grpc 0.0.0.0:7410 --tls-cert "
      "cert.pem --tls-key key.pem");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  options.data = data;
  return command;
}

}  // namespace tunebank
