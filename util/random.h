#ifndef TUNEBANK_UTIL_RANDOM_H_
#define TUNEBANK_UTIL_RANDOM_H_

#include <cstddef>
#include <string>

namespace tunebank {

// `bytes` (at most 256) bytes from the system's secure generator, in
// hexadecimal. Thread-safe, and safe after a fork.
std::string RandomHex(size_t bytes);

}  // namespace tunebank

#endif  // TUNEBANK_UTIL_RANDOM_H_
