#include "tests/bench/empty_grpc_server.h"

#include <grpcpp/grpcpp.h>

#include "proto/packed_lookup.h"
#include "tunebank/v1/service.grpc.pb.h"

namespace tunebank {
namespace {

class EmptyService : public v1::Tunebank::Service {
  grpc::Status LookupPacked(grpc::ServerContext* /*context*/,
                            const v1::PackedLookupRequest* /*request*/,
                            v1::PackedLookupResponse* response) override {
    *response = AnswerPacker(1).Finish();
    response->add_explanations()->set_match(v1::MATCH_EXACT);
    return grpc::Status::OK;
  }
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
