#ifndef TUNEBANK_CLIENT_CLI_OWN_SECRETS_H_
#define TUNEBANK_CLIENT_CLI_OWN_SECRETS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "proto/debug_switches.h"

namespace tunebank {

// Overwrites the values of secret-named variables wherever they appear in one
// stream of text. The server can only recognise a secret by its shape or by the
// name beside it, and is never told these values. Not thread-safe; a copy
// serves another stream.
class OwnSecrets {
 public:
  explicit OwnSecrets(const Variables& variables);

  // Returns the masked text so far, less an end that may be the start of a
  // secret. That never holds back a whole line.
  std::string Mask(absl::string_view piece);

  // Returns what was held back.
  std::string Finish();

 private:
  void Add(absl::string_view value);

  std::vector<std::string> secrets_;  // None has a line feed.
  size_t longest_ = 0;
  // The end that was held back, as it came and as far as it is masked.
  std::string held_;
  std::string held_masked_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_OWN_SECRETS_H_
