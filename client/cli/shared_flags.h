// The flags that several commands have.

#ifndef TUNEBANK_CLIENT_CLI_SHARED_FLAGS_H_
#define TUNEBANK_CLIENT_CLI_SHARED_FLAGS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "proto/selector.h"
#include "tunebank/v1/service.pb.h"

namespace tunebank {

inline constexpr char kBundleFileFormat[] = "tunebundle";

enum class KeyIs { kRequired, kOptional };

// A key, a device and its units.
void AddKeyFlags(Command& command, Selector::Spec& spec, KeyIs key);
// Those, and the toolchain.
void AddSelectorFlags(Command& command, Selector::Spec& spec,
                      KeyIs key = KeyIs::kRequired);

// What the key flags select, where each is optional.
v1::EntryFilter FilterOf(const Selector::Spec& spec);

// Reads an arch, or "arch=A,device=NAME,units=N" with any of those.
absl::StatusOr<v1::EntryFilter> ParseHardware(const std::string& text);

// Whether an argument that names a bundle names a file.
bool IsBundleFile(const std::string& text);
bool HasBundleFileEnding(const std::string& path);

void AddExactFlag(Command& command, bool& exact);
void AddModeFlag(Command& command, v1::Mode& mode);
void AddLimitFlag(Command& command, std::optional<uint64_t>& limit);
void AddFindingFlag(Command& command, v1::FindingKind& kind);
void AddKeepSecretsFlag(Command& command, bool& keep_secrets);

// Which traces to list or search.
struct TraceFilterFlags {
  // Adds all but the first three, which some commands have in a selector.
  void AddTo(Command& command);
  absl::StatusOr<v1::TraceFilter> ToProto() const;

  std::string producer;
  std::string kernel;
  std::string arch;
  std::string bundle;
  v1::FindingKind finding = v1::FINDING_NONE;
  absl::Duration since = absl::InfiniteDuration();
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_SHARED_FLAGS_H_
