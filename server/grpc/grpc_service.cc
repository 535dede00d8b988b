#include "server/grpc/grpc_service.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <functional>
#include <future>

#include "absl/time/clock.h"
#include "server/core/diff.h"
#include "server/core/explain.h"
#include "server/core/push.h"
#include "server/core/suggest.h"
#include "server/core/trace_diff.h"
#include "server/core/trace_events.h"
#include "server/core/trace_search.h"
#include "server/grpc/method_table.h"
#include "server/log.h"
#include "storage/integrity.h"
#include "storage/transfer.h"
#include "util/threads.h"

namespace tunebank {
namespace {

using std::bind_front;
using std::ref;

// For a method that takes the time last.
template <typename Method, typename Object>
auto AtPresent(Method method, Object* object) {
  return [=](const Caller& caller, const auto& request) {
    return (object->*method)(caller, request, absl::Now());
  };
}

// For long work, which should leave the processors to lookups. A thread cannot
// get its priority back, so this takes a new one.
template <typename Function>
auto Yielding(Function function) {
  return [function](auto&&... arguments) {
    return std::async(std::launch::async,
                      [&] {
                        LowerThreadPriority();
                        return function(arguments...);
                      })
        .get();
  };
}

v1::DoorAddress ToProto(const Address& address) {
  v1::DoorAddress door;
  if (!address.IsWildcard()) door.set_host(address.host);
  door.set_port(address.port);
  return door;
}

void AddResultMethods(Bank& bank, MethodTable& table) {
  table.Unary<v1::LookupRequest>(
      "Lookup",
      [&bank](const Caller& caller, const v1::LookupRequest& request) {
        return request.has_bundle() ? bank.bundles.Lookup(caller, request)
                                    : bank.results.Lookup(caller, request);
      });
  table.Unary<v1::PackedLookupRequest>(
      "LookupPacked", [&bank](const Caller& caller, const auto& request) {
        return bank.results.Lookup(caller, request);
      });
  table.Unary<v1::PutRequest>("Put", bind_front(&Results::Put, &bank.results));
  table.Unary<v1::LeaseRequest>("Lease",
                                AtPresent(&Leases::Handle, &bank.leases));
  table.Unary<v1::ListEntriesRequest>(
      "ListEntries", bind_front(&Catalog::ListEntries, &bank.catalog));
  table.Unary<v1::GetEntriesRequest>(
      "GetEntries", bind_front(&Catalog::GetEntries, &bank.catalog));
  table.Unary<v1::ExplainRequest>(
      "Explain", bind_front(Explain, ref(*bank.engine), ref(bank.entries)));
  table.Unary<v1::SuggestRequest>(
      "Suggest", bind_front(Suggest, ref(*bank.engine), ref(bank.entries)));
  table.Download<v1::ListWantedRequest, v1::WantedList>(
      "ListWanted", bind_front(&Wanted::List, &bank.wanted));
  table.Unary<v1::EditWantedRequest>("EditWanted",
                                     bind_front(&Wanted::Edit, &bank.wanted));
  table.Download<v1::DiffRequest, v1::DiffRows>(
      "Diff", bind_front(Diff, ref(*bank.engine), ref(bank.entries)));
  table.Unary<v1::PerformActRequest>("PerformAct",
                                     bind_front(&Acts::Perform, &bank.acts));
  table.Unary<v1::ListActsRequest>("ListActs",
                                   bind_front(&Acts::List, &bank.acts));
}

void AddBundleMethods(Bank& bank, MethodTable& table) {
  table.Upload<v1::PushBundleRequest, v1::PushBundleResponse>(
      "PushBundle",
      bind_front(PushBundle, ref(*bank.engine), ref(bank.sequencer),
                 ref(bank.entries), ref(bank.aliases)));
  table.Download<v1::BundleRef, v1::PullBundleResponse>(
      "PullBundle", bind_front(&Bundles::Pull, &bank.bundles));
  table.Stream<v1::BundleRef, v1::FetchBundleResponse>(
      "FetchBundle", [&bank](auto& call) {
        ASSIGN_OR_RETURN(const v1::BundleRef request, call.ReadFirst());
        ASSIGN_OR_RETURN(const auto packed,
                         bank.bundles.Fetch(call.caller, request));
        for (size_t i = 0; i + 1 < packed->size(); ++i)
          RETURN_IF_ERROR(call.Send((*packed)[i]));
        return call.SendLast(packed->back());
      });
  table.Unary<v1::BundleRef>("GetBundle",
                             bind_front(ResolveBundle, ref(*bank.engine)));
  table.Unary<v1::ListBundlesRequest>(
      "ListBundles", bind_front(&Bundles::List, &bank.bundles));
}

void AddTraceMethods(Bank& bank, MethodTable& table) {
  table.Upload<v1::AddTraceRequest, v1::TraceInfo>(
      "AddTrace",
      Yielding(bind_front(&TraceUploads::Add, &bank.trace_uploads)));
  table.Download<v1::ReadTraceRequest, v1::ReadTraceResponse>(
      "ReadTrace",
      [&bank](const Caller& caller, const auto& request, auto send) {
        v1::ReadTraceResponse message;
        return bank.traces.Read(caller, request, [&](absl::string_view piece) {
          message.mutable_data()->assign(piece.data(), piece.size());
          return send(message);
        });
      });
  table.Unary<v1::ListTracesRequest>("ListTraces",
                                     bind_front(&Traces::List, &bank.traces));
  table.Unary<v1::GetTraceRequest>(
      "GetTrace", [&bank](const Caller& caller, const auto& request) {
        return bank.traces.GetInfo(caller, request.id());
      });
  table.Download<v1::ReadEventsRequest, v1::TraceLines>(
      "ReadEvents", bind_front(ReadEvents, ref(*bank.engine)));
  table.Download<v1::SearchTracesRequest, v1::TraceLines>(
      "SearchTraces", Yielding(bind_front(SearchTraces, ref(*bank.engine))));
  table.Unary<v1::DiffTracesRequest>("DiffTraces",
                                     bind_front(DiffTraces, ref(*bank.engine)));
  table.Unary<v1::AddDebugRuleRequest>(
      "AddDebugRule", AtPresent(&DebugRules::Add, &bank.debug_rules));
  table.Unary<v1::RemoveDebugRulesRequest>(
      "RemoveDebugRules", AtPresent(&DebugRules::Remove, &bank.debug_rules));
  table.Unary<v1::ListDebugRulesRequest>(
      "ListDebugRules", AtPresent(&DebugRules::List, &bank.debug_rules));
}

void LogTokenEvent(absl::string_view event, const Caller& caller,
                   const v1::Token& token) {
  LogInfo(event, {{"id", token.id()},
                  {"name", token.name()},
                  {"by", caller.grant->token.id().empty()
                             ? "the server's token"
                             : caller.grant->token.name()}});
}

void AddAccessMethods(Bank& bank, const OtherDoors& doors, MethodTable& table) {
  table.Unary<v1::GetAccessRequest>(
      "GetAccess",
      [&bank, doors](const Caller& caller, const auto& /*request*/) {
        v1::Access access;
        *access.mutable_redis() = ToProto(doors.redis);
        access.set_read_token(bank.gatekeeper.ReadTokenOf(caller));
        access.set_redis_password(
            bank.gatekeeper.RedisPasswordOf(caller, v1::ROLE_WRITE));
        access.set_redis_read_password(
            bank.gatekeeper.RedisPasswordOf(caller, v1::ROLE_READ));
        access.set_name_space(caller.name_space);
        return absl::StatusOr<v1::Access>(access);
      });
  table.Unary<v1::CreateSignInLinkRequest>(
      "CreateSignInLink",
      [&bank, doors](const Caller& caller, const auto& /*request*/) {
        constexpr auto kLink = Gatekeeper::Pass::kLink;
        v1::SignInLink link;
        *link.mutable_web() = ToProto(doors.web);
        link.set_path("/signin?ticket=" +
                      bank.gatekeeper.IssuePass(kLink, caller, absl::Now()));
        link.set_valid_seconds(
            absl::ToInt64Seconds(Gatekeeper::LifetimeOf(kLink)));
        return absl::StatusOr<v1::SignInLink>(link);
      });
  table.Unary<v1::CreateTokenRequest>(
      "CreateToken", [&bank](const Caller& caller, const auto& request) {
        absl::StatusOr<v1::NewToken> made = bank.tokens.Create(caller, request);
        if (made.ok()) LogTokenEvent("token created", caller, made->token());
        return made;
      });
  table.Unary<v1::ListTokensRequest>("ListTokens",
                                     bind_front(&Tokens::List, &bank.tokens));
  table.Unary<v1::RevokeTokenRequest>(
      "RevokeToken", [&bank](const Caller& caller, const auto& request) {
        absl::StatusOr<v1::Token> revoked = bank.tokens.Revoke(caller, request);
        if (revoked.ok()) LogTokenEvent("token revoked", caller, *revoked);
        return revoked;
      });
}

void AddOperatorMethods(Bank& bank, MethodTable& table) {
  table.Unary<v1::GetStatsRequest>(
      "GetStats", [&bank](const Caller& caller, const auto& /*request*/) {
        return bank.usage.GetStats(caller);
      });
  table.Download<v1::BackupRequest, v1::BackupPart>(
      "Backup",
      [&bank](const Caller& caller, const auto& /*request*/, auto send) {
        RETURN_IF_ERROR(caller.CheckEverywhere(v1::ROLE_ADMIN));
        return Yielding(ExportStore)(*bank.engine, send);
      });
  table.Unary<v1::CheckStoreRequest>(
      "CheckStore",
      [&bank](const Caller& caller,
              const auto& /*request*/) -> absl::StatusOr<v1::CheckReport> {
        RETURN_IF_ERROR(caller.CheckEverywhere(v1::ROLE_ADMIN));
        return Yielding(CheckStore)(*bank.engine);
      });
}

}  // namespace

std::unique_ptr<grpc::Service> NewGrpcService(Bank& bank, Metrics& metrics,
                                              const OtherDoors& doors) {
  auto table = std::make_unique<MethodTable>("tunebank.v1.Tunebank",
                                             bank.gatekeeper, metrics);
  AddResultMethods(bank, *table);
  AddBundleMethods(bank, *table);
  AddTraceMethods(bank, *table);
  AddAccessMethods(bank, doors, *table);
  AddOperatorMethods(bank, *table);
  return table;
}

std::unique_ptr<grpc::Service> NewHealthService(Bank& bank, Metrics& metrics) {
  auto table = std::make_unique<MethodTable>("grpc.health.v1.Health",
                                             bank.gatekeeper, metrics);
  // gRPC's own would read a stranger's request, of any size. The reply is
  // encoded as this message is.
  table->Open<google::protobuf::Empty, google::protobuf::Int32Value>(
      "Check", [&bank](auto& /*context*/, auto& stream) {
        constexpr int kServing = 1;
        constexpr int kNotServing = 2;
        google::protobuf::Int32Value status;
        status.set_value(bank.ready ? kServing : kNotServing);
        stream.Write(status);
        return grpc::Status::OK;
      });
  return table;
}

}  // namespace tunebank
