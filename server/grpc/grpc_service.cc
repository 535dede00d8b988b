#include "server/grpc/grpc_service.h"

#include <utility>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "server/core/diff.h"
#include "server/core/explain.h"
#include "server/core/push.h"
#include "server/core/suggest.h"
#include "server/core/trace_diff.h"
#include "server/core/trace_events.h"
#include "server/core/trace_search.h"
#include "server/log.h"
#include "tunebank/v1/service.grpc.pb.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

using grpc::ServerContext;

absl::string_view Metadata(const ServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  LogIfServerFault(status);
  // The message travels as metadata, which clients limit to 8 KiB.
  return {static_cast<grpc::StatusCode>(status.code()),
          Abbreviated(status.message(), 2 * limits::kKiB)};
}

v1::DoorAddress ToProto(const Address& address) {
  v1::DoorAddress door;
  if (!address.IsWildcard()) door.set_host(address.host);
  door.set_port(address.port);
  return door;
}

template <typename Response>
absl::Status Reply(absl::StatusOr<Response> result, Response* response) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

template <typename Message>
absl::Status Send(grpc::ServerWriter<Message>* writer, const Message& message) {
  return writer->Write(message) ? absl::OkStatus()
                                : absl::CancelledError("the client has gone");
}

template <typename Message>
auto SinkOf(grpc::ServerWriter<Message>* writer) {
  return [writer](const Message& message) { return Send(writer, message); };
}

template <typename Message>
auto SourceOf(grpc::ServerReader<Message>* reader) {
  return [reader](Message& message) { return reader->Read(&message); };
}

class GrpcService final : public v1::Tunebank::Service {
 public:
  GrpcService(Bank& bank, OtherDoors doors)
      : bank_(bank), doors_(std::move(doors)) {}

  grpc::Status Lookup(ServerContext* context, const v1::LookupRequest* request,
                      v1::LookupResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.results.Lookup(caller, *request), response);
    });
  }

  grpc::Status LookupPacked(ServerContext* context,
                            const v1::PackedLookupRequest* request,
                            v1::PackedLookupResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.results.Lookup(caller, *request), response);
    });
  }

  grpc::Status Put(ServerContext* context, const v1::PutRequest* request,
                   v1::PutResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.results.Put(caller, *request), response);
    });
  }

  grpc::Status Lease(ServerContext* context, const v1::LeaseRequest* request,
                     v1::LeaseResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.leases.Handle(caller, *request, absl::Now()),
                   response);
    });
  }

  grpc::Status ListEntries(ServerContext* context,
                           const v1::ListEntriesRequest* request,
                           v1::ListEntriesResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.catalog.ListEntries(caller, *request), response);
    });
  }

  grpc::Status GetEntries(ServerContext* context,
                          const v1::GetEntriesRequest* request,
                          v1::GetEntriesResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.catalog.GetEntries(caller, *request), response);
    });
  }

  grpc::Status Explain(ServerContext* context,
                       const v1::ExplainRequest* request,
                       v1::Explanation* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(
          tunebank::Explain(*bank_.engine, bank_.entries, caller, *request),
          response);
    });
  }

  grpc::Status Suggest(ServerContext* context,
                       const v1::SuggestRequest* request,
                       v1::Suggestions* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(
          tunebank::Suggest(*bank_.engine, bank_.entries, caller, *request),
          response);
    });
  }

  grpc::Status ListWanted(ServerContext* context,
                          const v1::ListWantedRequest* request,
                          grpc::ServerWriter<v1::WantedList>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      return bank_.wanted.List(caller, *request, SinkOf(writer));
    });
  }

  grpc::Status EditWanted(ServerContext* context,
                          const v1::EditWantedRequest* request,
                          v1::EditWantedResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.wanted.Edit(caller, *request), response);
    });
  }

  grpc::Status Diff(ServerContext* context, const v1::DiffRequest* request,
                    grpc::ServerWriter<v1::DiffRows>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      return tunebank::Diff(*bank_.engine, bank_.entries, caller, *request,
                            SinkOf(writer));
    });
  }

  grpc::Status PerformAct(ServerContext* context,
                          const v1::PerformActRequest* request,
                          v1::PerformActResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.acts.Perform(caller, *request), response);
    });
  }

  grpc::Status ListActs(ServerContext* context,
                        const v1::ListActsRequest* request,
                        v1::ListActsResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.acts.List(caller, *request), response);
    });
  }

  grpc::Status PushBundle(ServerContext* context,
                          grpc::ServerReader<v1::PushBundleRequest>* reader,
                          v1::PushBundleResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(
          tunebank::PushBundle(*bank_.engine, bank_.entries, bank_.aliases,
                               caller, SourceOf(reader)),
          response);
    });
  }

  grpc::Status PullBundle(
      ServerContext* context, const v1::BundleRef* request,
      grpc::ServerWriter<v1::PullBundleResponse>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      return bank_.bundles.Pull(caller, *request, SinkOf(writer));
    });
  }

  grpc::Status FetchBundle(
      ServerContext* context, const v1::BundleRef* request,
      grpc::ServerWriter<v1::FetchBundleResponse>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const auto packed,
                       bank_.bundles.Fetch(caller, *request));
      for (size_t i = 0; i + 1 < packed->size(); ++i) {
        RETURN_IF_ERROR(Send(writer, (*packed)[i]));
      }
      // Goes out together with the status.
      writer->WriteLast(packed->back(), {});
      return absl::OkStatus();
    });
  }

  grpc::Status GetBundle(ServerContext* context, const v1::BundleRef* request,
                         v1::BundleInfo* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(ResolveBundle(*bank_.engine, caller, *request), response);
    });
  }

  grpc::Status ListBundles(ServerContext* context,
                           const v1::ListBundlesRequest* request,
                           v1::ListBundlesResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.bundles.List(caller, *request), response);
    });
  }

  grpc::Status AddTrace(ServerContext* context,
                        grpc::ServerReader<v1::AddTraceRequest>* reader,
                        v1::TraceInfo* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.trace_uploads.Add(caller, SourceOf(reader)), response);
    });
  }

  grpc::Status ReadTrace(
      ServerContext* context, const v1::ReadTraceRequest* request,
      grpc::ServerWriter<v1::ReadTraceResponse>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      v1::ReadTraceResponse message;
      return bank_.traces.Read(caller, *request, [&](absl::string_view piece) {
        message.set_data(piece.data(), piece.size());
        return Send(writer, message);
      });
    });
  }

  grpc::Status ListTraces(ServerContext* context,
                          const v1::ListTracesRequest* request,
                          v1::ListTracesResponse* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.traces.List(caller, *request), response);
    });
  }

  grpc::Status GetTrace(ServerContext* context,
                        const v1::GetTraceRequest* request,
                        v1::TraceInfo* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.traces.GetInfo(caller, request->id()), response);
    });
  }

  grpc::Status ReadEvents(ServerContext* context,
                          const v1::ReadEventsRequest* request,
                          grpc::ServerWriter<v1::TraceLines>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      return tunebank::ReadEvents(*bank_.engine, caller, *request,
                                  SinkOf(writer));
    });
  }

  grpc::Status SearchTraces(
      ServerContext* context, const v1::SearchTracesRequest* request,
      grpc::ServerWriter<v1::TraceLines>* writer) override {
    return Serve(context, [&](const Caller& caller) {
      return tunebank::SearchTraces(*bank_.engine, caller, *request,
                                    SinkOf(writer));
    });
  }

  grpc::Status DiffTraces(ServerContext* context,
                          const v1::DiffTracesRequest* request,
                          v1::TraceDiff* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(tunebank::DiffTraces(*bank_.engine, caller, *request),
                   response);
    });
  }

  grpc::Status AddDebugRule(ServerContext* context,
                            const v1::AddDebugRuleRequest* request,
                            v1::DebugRule* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.debug_rules.Add(caller, *request, absl::Now()),
                   response);
    });
  }

  grpc::Status RemoveDebugRules(ServerContext* context,
                                const v1::RemoveDebugRulesRequest* request,
                                v1::DebugRules* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.debug_rules.Remove(caller, *request, absl::Now()),
                   response);
    });
  }

  grpc::Status ListDebugRules(ServerContext* context,
                              const v1::ListDebugRulesRequest* request,
                              v1::DebugRules* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.debug_rules.List(caller, *request, absl::Now()),
                   response);
    });
  }

  grpc::Status GetStats(ServerContext* context,
                        const v1::GetStatsRequest* /*request*/,
                        v1::Stats* response) override {
    return Serve(context, [&](const Caller& caller) {
      return Reply(bank_.usage.GetStats(caller), response);
    });
  }

  grpc::Status GetAccess(ServerContext* context,
                         const v1::GetAccessRequest* /*request*/,
                         v1::Access* response) override {
    return Serve(context, [&](const Caller& /*caller*/) {
      *response->mutable_redis() = ToProto(doors_.redis);
      response->set_read_token(bank_.gatekeeper.read_token());
      return absl::OkStatus();
    });
  }

  grpc::Status CreateSignInLink(ServerContext* context,
                                const v1::CreateSignInLinkRequest* /*request*/,
                                v1::SignInLink* response) override {
    return Serve(context, [&](const Caller& caller) {
      constexpr auto kLink = Gatekeeper::Pass::kLink;
      *response->mutable_web() = ToProto(doors_.web);
      response->set_path("/signin?ticket=" + bank_.gatekeeper.IssuePass(
                                                 kLink, caller, absl::Now()));
      response->set_valid_seconds(
          absl::ToInt64Seconds(Gatekeeper::LifetimeOf(kLink)));
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Serve(
      const ServerContext* context,
      absl::FunctionRef<absl::Status(const Caller&)> handle) const {
    absl::StatusOr<Caller> caller =
        bank_.gatekeeper.Admit(Metadata(*context, "authorization"),
                               Metadata(*context, kNamespaceHeader));
    if (!caller.ok()) return ToGrpc(caller.status());
    caller->job = std::string(Metadata(*context, kJobHeader));
    return ToGrpc(handle(*caller));
  }

  Bank& bank_;
  const OtherDoors doors_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewGrpcService(Bank& bank, OtherDoors doors) {
  return std::make_unique<GrpcService>(bank, std::move(doors));
}

}  // namespace tunebank
