// Masking changes bytes only into asterisks, and never a line feed.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "logs/secrets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string original(reinterpret_cast<const char*>(data), size);
  // Within a private key too, which the fuzzer would take long to find.
  for (const std::string start : {"", "-----BEGIN PRIVATE KEY-----\n"}) {
    std::string text = start + original;
    tunebank::SecretMasker().Mask(absl::MakeSpan(text), text.size());
    for (size_t i = 0; i < size; ++i) {
      const char now = text[start.size() + i];
      if (now != original[i] && (now != '*' || original[i] == '\n'))
        std::abort();
    }
  }
  return 0;
}
