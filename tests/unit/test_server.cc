#include "tests/unit/test_server.h"

#include "util/status_macros.h"

namespace tunebank {

void TestServer::Start() {
  server_ = Server::Start({.data = folder_.path(),
                           .grpc = grpc_,
                           .redis = {"127.0.0.1", 0},
                           .http = {"127.0.0.1", 0},
                           .cache_mib = 4})
                .value();
  const LocalServer& local = server_->connection();
  grpc_ = Address::Parse(local.grpc).value();
  endpoint_ = {.url = "grpc://" + local.grpc, .token = local.token};
  connection_ = Connection::Open(endpoint_, {}).value();
}

v1::Answer TestServer::Get(const Selector& selector) {
  return connection_->Lookup({selector}).value().Unpack(0);
}

v1::PutResponse TestServer::Put(const Selector& selector,
                                const v1::Measurement& measurement,
                                v1::Mode mode, const std::string& id) {
  v1::PutRequest request;
  selector.AddTo(request);
  *request.mutable_measurement() = measurement;
  *request.mutable_options() = connection_->NewWriteOptions(mode);
  if (!id.empty()) request.mutable_options()->set_id(id);
  return connection_->Call(request).value();
}

absl::StatusOr<v1::PushBundleResponse> TestServer::Push(
    const std::vector<TestRow>& rows, v1::PushBundleRequest::Header header) {
  return PushParts({FilePart("rows.jsonl"), ResultsPart(rows)},
                   std::move(header));
}

absl::StatusOr<v1::PushBundleResponse> TestServer::PushParts(
    std::vector<v1::BundlePart> parts, v1::PushBundleRequest::Header header) {
  if (header.name().empty()) header.set_name(TestBundle().name());
  return connection_->PushBundle(header, [&](MessageSink<v1::BundlePart> send) {
    for (v1::BundlePart& part : parts) RETURN_IF_ERROR(send(part));
    return absl::OkStatus();
  });
}

v1::BundlePart FilePart(const std::string& path) {
  v1::BundlePart part;
  part.mutable_file()->set_path(path);
  part.mutable_file()->set_format("jsonl");
  return part;
}

v1::BundlePart ResultsPart(const std::vector<TestRow>& rows) {
  v1::BundlePart part;
  v1::ResultGroups& results = *part.mutable_results();
  for (const auto& [selector, measurement] : rows) {
    const KeyParts key = selector.key().parts();
    v1::ResultGroup& group = *results.add_groups();
    group.set_producer(std::string(key.producer));
    group.set_kernel(std::string(key.kernel));
    group.set_arch(std::string(key.arch));
    *group.mutable_environment() = selector.environment().proto();
    v1::ResultGroup::Row& row = *group.add_rows();
    row.set_signature(std::string(key.signature));
    *row.mutable_measurement() = measurement;
  }
  return part;
}

v1::BundleRef TestBundle(uint32_t version) {
  v1::BundleRef ref;
  ref.set_name("test");
  ref.set_version(version);
  return ref;
}

}  // namespace tunebank
