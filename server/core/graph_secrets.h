#ifndef TUNEBANK_SERVER_CORE_GRAPH_SECRETS_H_
#define TUNEBANK_SERVER_CORE_GRAPH_SECRETS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace tunebank {

// PyTorch copies environment variables into each graph that it caches, and its
// Redis URL is among them. If `key` is one of PyTorch's, this overwrites that
// URL and any other secret of those variables in `value`. Lengths stay the
// same, so the graph still loads.
void MaskSecretsInGraph(absl::string_view key, std::string& value);

}  // namespace tunebank

#endif  // TUNEBANK_SERVER_CORE_GRAPH_SECRETS_H_
