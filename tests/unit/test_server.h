#ifndef TUNEBANK_TESTS_UNIT_TEST_SERVER_H_
#define TUNEBANK_TESTS_UNIT_TEST_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "client/cpp/connection.h"
#include "server/server.h"
#include "tests/unit/support.h"

namespace tunebank {

struct TestRow {
  Selector selector;
  v1::Measurement measurement;
};

// A real server in this process, on free ports, with a connection to it.
class TestServer {
 public:
  TestServer() { Start(); }

  void Stop() { server_.reset(); }
  // On the same folder and gRPC port as before.
  void Start();

  const Endpoint& endpoint() const { return endpoint_; }
  Connection& connection() { return *connection_; }

  v1::Answer Get(const Selector& selector);

  v1::PutResponse Put(const Selector& selector,
                      const v1::Measurement& measurement,
                      v1::Mode mode = v1::MODE_IMPROVE,
                      const std::string& id = "");

  // Pushes `rows` as one file.
  absl::StatusOr<v1::PushBundleResponse> Push(
      const std::vector<TestRow>& rows,
      v1::PushBundleRequest::Header header = {});

  // Pushes exactly these parts.
  absl::StatusOr<v1::PushBundleResponse> PushParts(
      std::vector<v1::BundlePart> parts,
      v1::PushBundleRequest::Header header = {});

 private:
  TempFolder folder_;
  Address grpc_ = {"127.0.0.1", 0};
  std::unique_ptr<Server> server_;
  Endpoint endpoint_;
  std::unique_ptr<Connection> connection_;
};

v1::BundlePart FilePart(const std::string& path);
v1::BundlePart ResultsPart(const std::vector<TestRow>& rows);

// The bundle that pushes go to, unless their header names another.
v1::BundleRef TestBundle(uint32_t version = 0);

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_UNIT_TEST_SERVER_H_
