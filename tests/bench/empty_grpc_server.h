#ifndef TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_
#define TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_

#include <string>

namespace tunebank {

// Answers each lookup with made-up hits of the usual size, having only counted
// its keys, until the process is killed. This is the floor that gRPC itself
// sets.
void ServeEmptyLookups(const std::string& address);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_
