#include "tests/bench/empty_grpc_server.h"

#include <grpcpp/grpcpp.h>

#include "proto/packed_lookup.h"
#include "tests/bench/workload.h"
#include "tunebank/v1/service.grpc.pb.h"

namespace tunebank {
namespace {

class EmptyService : public v1::Tunebank::Service {
  grpc::Status LookupPacked(grpc::ServerContext* /*context*/,
                            const v1::PackedLookupRequest* request,
                            v1::PackedLookupResponse* response) override {
    const std::string& keys = request->queries(0).keys();
    size_t count = 0;
    for (size_t end = keys.find('\n'); end != std::string::npos;
         end = keys.find('\n', end + 1))
      ++count;
    *response = AnswerPacker(count).Finish();
    response->add_explanations()->set_match(v1::MATCH_EXACT);
    response->mutable_configs()->resize(count * config_bytes_);
    return grpc::Status::OK;
  }

  const size_t config_bytes_ = StockEntry(0).second.size();
};

}  // namespace

void ServeEmptyLookups(const std::string& address) {
  EmptyService service;
  grpc::ServerBuilder builder;
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  builder.RegisterService(&service);
  builder.BuildAndStart()->Wait();
}

}  // namespace tunebank
