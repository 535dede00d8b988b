#include "server/grpc/grpc_call.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "server/log.h"
#include "util/status_macros.h"
#include "util/text.h"

namespace tunebank {
namespace {

absl::string_view Metadata(const grpc::ServerContextBase& context,
                           const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

absl::Status AdmitAndHandle(
    const Gatekeeper& gatekeeper, const grpc::ServerContext& context,
    absl::FunctionRef<absl::Status(const Caller&)> handle) {
  ASSIGN_OR_RETURN(const Caller caller, AdmitCall(gatekeeper, context));
  const absl::Cleanup leave = [&] { --caller.grant->calls; };
  if (++caller.grant->calls > limits::kCallsPerToken)
    return absl::ResourceExhaustedError(
        absl::StrCat("a token may have ", limits::kCallsPerToken,
                     " calls in progress at most"));
  return handle(caller);
}

}  // namespace

absl::StatusOr<Caller> AdmitCall(const Gatekeeper& gatekeeper,
                                 const grpc::ServerContextBase& context) {
  ASSIGN_OR_RETURN(Caller caller,
                   gatekeeper.Admit(Metadata(context, "authorization"),
                                    Metadata(context, kNamespaceHeader)));
  caller.job = std::string(Metadata(context, kJobHeader));
  return caller;
}

grpc::Status ServeCall(const Gatekeeper& gatekeeper,
                       const Metrics::Meter& meter,
                       const grpc::ServerContext& context,
                       absl::FunctionRef<absl::Status(const Caller&)> handle) {
  const absl::Time start = absl::Now();
  const absl::Status status = AdmitAndHandle(gatekeeper, context, handle);
  meter(status.code(), absl::Now() - start);
  if (status.ok()) return grpc::Status::OK;
  LogIfServerFault(status);
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status))
    LogWarning("refused",
               {{"peer", context.peer()}, {"cause", status.message()}});
  // The message travels as metadata, which clients limit to 8 KiB.
  return {static_cast<grpc::StatusCode>(status.code()),
          Abbreviated(status.message(), 2 * limits::kKiB)};
}

bool StallWatch::Watch(grpc::ServerContext& context, absl::Duration limit,
                       absl::FunctionRef<bool()> wait) {
  {
    const absl::MutexLock lock(&mutex_);
    deadlines_[&context] = absl::Now() + limit;
  }
  const bool result = wait();
  const absl::MutexLock lock(&mutex_);
  deadlines_.erase(&context);
  return result;
}

void StallWatch::CancelOverdue() {
  const absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  for (const auto& [context, deadline] : deadlines_) {
    if (deadline < now) context->TryCancel();
  }
}

}  // namespace tunebank
