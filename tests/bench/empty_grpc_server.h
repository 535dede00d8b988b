#ifndef TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_
#define TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_

#include <string>

namespace tunebank {

// Answers each Lookup with one fixed hit, having looked at nothing, until the
// process is killed. This is the floor that gRPC itself sets.
void ServeEmptyLookups(const std::string& address);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_BENCH_EMPTY_GRPC_SERVER_H_
