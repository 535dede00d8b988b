#include "util/random.h"

#include <unistd.h>

#include <cstdlib>

#include "absl/strings/escaping.h"

namespace tunebank {

std::string RandomHex(size_t bytes) {
  std::string random(bytes, '\0');
  // Fails only for more than 256 bytes, or on a kernel from before 2014.
  if (getentropy(random.data(), bytes) != 0) std::abort();
  return absl::BytesToHexString(random);
}

}  // namespace tunebank
