#include "client/cli/own_secrets.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "util/files.h"
#include "util/text.h"
#include "util/url.h"

namespace tunebank {
namespace {

// A shorter value would mask ordinary words and numbers.
constexpr size_t kShortestSecret = 6;
constexpr size_t kShortestNumber = 12;

bool EndsInAny(absl::string_view name,
               std::initializer_list<absl::string_view> endings) {
  return std::any_of(endings.begin(), endings.end(), [&](auto ending) {
    return absl::EndsWithIgnoreCase(name, ending);
  });
}

bool IsSecretName(absl::string_view name) {
  return EndsInAny(name, {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE",
                          "CREDENTIAL", "CREDENTIALS", "APIKEY", "SSHPASS",
                          "_KEY", "_PASS", "_PWD", "_PAT", "_AUTH"}) &&
         !EndsInAny(name, {"CACHE_KEY", "HASH_KEY", "PUBLIC_KEY", "PUB_KEY",
                           "SORT_KEY", "BOS_TOKEN", "EOS_TOKEN", "PAD_TOKEN",
                           "UNK_TOKEN", "ENABLE_PASS", "DISABLE_PASS"});
}

}  // namespace

OwnSecrets::OwnSecrets(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    // Some of these variables name the file that holds the secret.
    if (!IsSecretName(name) || (value.starts_with('/') && Exists(value)))
      continue;
    for (const absl::string_view line : absl::StrSplit(value, '\n'))
      Add(absl::StripAsciiWhitespace(line));
  }
}

void OwnSecrets::Add(absl::string_view value) {
  if (value.size() < (IsDigits(value) ? kShortestNumber : kShortestSecret))
    return;
  // Also as a URL, JSON or Python's repr would have it.
  for (const std::string& spelling : std::set<std::string>{
           std::string(value), PercentEncode(value),
           absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}}),
           absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"'", "\\'"}})}) {
    secrets_.push_back(spelling);
    longest_ = std::max(longest_, spelling.size());
  }
}

std::string OwnSecrets::Mask(absl::string_view piece) {
  // Secrets are sought in the text as it came, so that they may overlap.
  const std::string text = absl::StrCat(held_, piece);
  std::string masked = absl::StrCat(held_masked_, piece);
  for (const std::string& secret : secrets_) {
    for (size_t at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + 1))
      masked.replace(at, secret.size(), secret.size(), '*');
  }
  const size_t ready = std::max(text.rfind('\n') + 1,
                                text.size() - std::min(text.size(), longest_));
  held_ = text.substr(ready);
  held_masked_ = masked.substr(ready);
  masked.resize(ready);
  return masked;
}

std::string OwnSecrets::Finish() {
  held_.clear();
  return std::exchange(held_masked_, {});
}

}  // namespace tunebank
