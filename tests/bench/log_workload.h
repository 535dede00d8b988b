#ifndef TUNEBANK_TESTS_BENCH_LOG_WORKLOAD_H_
#define TUNEBANK_TESTS_BENCH_LOG_WORKLOAD_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace tunebank {

// A made-up log of about `bytes` bytes, in runs of six kinds: HIP's log, ptxas,
// AUTOTUNE tables, TORCH_TRACE, CUTLASS and a test runner. Addresses, hashes,
// sizes, times and kernel names are random, and follow from `seed`.
std::string MakeLog(uint32_t seed, size_t bytes);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_LOG_WORKLOAD_H_
