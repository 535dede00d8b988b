// Made-up results with the sizes of real ones. The same for every run.

#ifndef TUNEBANK_TESTS_BENCH_WORKLOAD_H_
#define TUNEBANK_TESTS_BENCH_WORKLOAD_H_

#include <string>
#include <vector>

#include "proto/selector.h"

namespace tunebank {

// Results like Inductor's: a kernel each, and a 250-byte config that no other
// result shares.
struct KernelResults {
  explicit KernelResults(int count);

  std::vector<Selector> selectors;
  std::vector<std::string> valkey_keys;  // The same facts, as one string.
  std::vector<std::string> configs;
  std::string json_lines;
};

// The Redis key and the value of one of stock Inductor's results.
std::pair<std::string, std::string> StockEntry(int number);

inline constexpr char kAiterTableName[] = "a8w8_blockscale_tuned_gemm.csv";

// An AITER table, in no order. Tables with another `number` share no shape.
std::string MakeAiterTable(int rows, int number);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_WORKLOAD_H_
