#include "storage/engine/postgres_session.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cstring>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "util/errors.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// statement_timeout does not end a wait for a standby, so this is our own.
constexpr int kSilenceMs = 30'000;
constexpr absl::Duration kPoolWait = absl::Seconds(10);

void AppendInt32(uint32_t number, std::string& out) {
  number = htobe32(number);
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

absl::Status PostgresError(
    absl::string_view message,
    absl::StatusCode code = absl::StatusCode::kUnavailable) {
  return {code,
          absl::StrCat("PostgreSQL: ", absl::StripAsciiWhitespace(message))};
}

absl::Status ErrorOfResult(const PGresult* result) {
  const absl::string_view state =
      absl::NullSafeStringView(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return PostgresError(
      message == nullptr ? PQresultErrorMessage(result) : message,
      state == "53100" ? absl::StatusCode::kResourceExhausted
      : state == "XX001" || state == "XX002" ? absl::StatusCode::kDataLoss
      : absl::StartsWith(state, "40")        ? absl::StatusCode::kAborted
                                             : absl::StatusCode::kUnavailable);
}

// A commit whose wait for the standby is cancelled succeeds, with only a
// warning.
void KeepWarning(void* warning, const PGresult* notice) {
  if (absl::NullSafeStringView(PQresultErrorField(
          notice, PG_DIAG_SEVERITY_NONLOCALIZED)) == "WARNING")
    *static_cast<std::string*>(warning) = PQresultErrorMessage(notice);
}

}  // namespace

std::string SqlBigint(int64_t number) {
  const uint64_t bytes = htobe64(number);
  return {reinterpret_cast<const char*>(&bytes), sizeof(bytes)};
}

int64_t FromSqlBigint(absl::string_view bytes) {
  uint64_t number = 0;
  if (bytes.size() == sizeof(number))
    std::memcpy(&number, bytes.data(), sizeof(number));
  return static_cast<int64_t>(be64toh(number));
}

void SqlArray::Add(absl::string_view element) {
  ++size_;
  AppendInt32(element.size(), elements_);
  elements_.append(element.data(), element.size());
}

std::string SqlArray::Encoded() const {
  std::string out;
  // One dimension, no NULL, the type, the length and the first index.
  for (const uint32_t field : {1U, 0U, uint32_t{type_}, size_, 1U})
    AppendInt32(field, out);
  return out + elements_;
}

SqlRows::SqlRows(pg_result* result) : result_(result, PQclear) {}

int SqlRows::size() const { return PQntuples(result_.get()); }

std::optional<absl::string_view> SqlRows::At(int row, int column) const {
  if (PQgetisnull(result_.get(), row, column) != 0) return std::nullopt;
  return absl::string_view(PQgetvalue(result_.get(), row, column),
                           PQgetlength(result_.get(), row, column));
}

absl::StatusOr<std::unique_ptr<PostgresSession>> PostgresSession::Connect(
    const std::string& url) {
  // libpq's own message would quote the URL, password and all.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (parsed == nullptr) return BadInput("the PostgreSQL URL is malformed");
  // The URL comes last, so it overrides the others.
  const std::array<const char*, 6> names = {
      "target_session_attrs", "connect_timeout", "tcp_user_timeout",
      "application_name", "dbname"};
  const std::array<const char*, 6> values = {"read-write", "3", "10000",
                                             "tunebankd", url.c_str()};
  auto session = absl::WrapUnique(new PostgresSession(
      PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1)));
  PGconn* connection = session->connection_;
  if (PQstatus(connection) != CONNECTION_OK ||
      PQsetnonblocking(connection, 1) != 0 ||
      PQenterPipelineMode(connection) != 1)
    return session->ConnectionError();
  PQsetNoticeReceiver(connection, KeepWarning, &session->warning_);
  RETURN_IF_ERROR(
      session
          ->Run({{"SELECT set_config('synchronous_commit', 'on', false) WHERE "
                  "current_setting('synchronous_commit') IN ('off', 'local')"},
                 // The planner takes a batch of index probes for a large query,
                 // and would spend 300 ms on compiling it.
                 {"SELECT set_config(name, 'off', false) FROM pg_settings "
                  "WHERE name = 'jit'"}})
          .status());
  return session;
}

PostgresSession::~PostgresSession() { PQfinish(connection_); }

absl::StatusOr<SqlRows> PostgresSession::Run(
    absl::Span<const SqlStatement> statements) {
  if (failed_) return PostgresError("the connection is lost");
  warning_.clear();
  absl::StatusOr<SqlRows> rows = Exchange(statements);
  if (rows.ok() && !warning_.empty()) rows = PostgresError(warning_);
  failed_ = !rows.ok();
  return rows;
}

bool PostgresSession::IsIdle() const {
  return !failed_ && PQtransactionStatus(connection_) == PQTRANS_IDLE;
}

absl::StatusOr<SqlRows> PostgresSession::Exchange(
    absl::Span<const SqlStatement> statements) {
  for (const SqlStatement& statement : statements) {
    std::vector<const char*> values;
    std::vector<int> sizes;
    for (const std::string& parameter : statement.parameters) {
      values.push_back(parameter.data());
      sizes.push_back(static_cast<int>(parameter.size()));
    }
    const std::vector<int> binary(values.size(), 1);
    if (PQsendQueryParams(connection_, statement.text.c_str(),
                          static_cast<int>(values.size()), nullptr,
                          values.data(), sizes.data(), binary.data(),
                          /*resultFormat=*/1) != 1)
      return ConnectionError();
  }
  if (PQpipelineSync(connection_) != 1) return ConnectionError();
  for (SqlRows last;;) {
    RETURN_IF_ERROR(AwaitResult());
    PGresult* result = PQgetResult(connection_);
    if (result == nullptr) continue;  // It ends each statement's results.
    SqlRows rows(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_PIPELINE_SYNC) return last;
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
      return ErrorOfResult(result);
    last = std::move(rows);
  }
}

absl::Status PostgresSession::AwaitResult() {
  while (true) {
    const int unsent = PQflush(connection_);
    if (unsent < 0 || PQstatus(connection_) != CONNECTION_OK)
      return ConnectionError();
    if (PQisBusy(connection_) == 0) return absl::OkStatus();
    pollfd socket = {
        PQsocket(connection_),
        static_cast<int16_t>(POLLIN | (unsent == 0 ? 0 : POLLOUT))};
    if (poll(&socket, 1, kSilenceMs) == 0)
      return PostgresError("it has not answered for 30 seconds");
    if (PQconsumeInput(connection_) != 1) return ConnectionError();
  }
}

absl::Status PostgresSession::ConnectionError() const {
  return PostgresError(PQerrorMessage(connection_));
}

absl::StatusOr<PostgresPool::Loan> PostgresPool::Lend(
    Use use, absl::Span<const SqlStatement> first) {
  for (bool is_retry = false;; is_retry = true) {
    ASSIGN_OR_RETURN(std::shared_ptr<PostgresSession> session, Take(use));
    absl::StatusOr<SqlRows> rows = session->Run(first);
    if (rows.ok()) return Loan{std::move(session), *std::move(rows)};
    if (is_retry || !absl::IsUnavailable(rows.status())) return rows.status();
    // They may all be left over from before a restart or a failover.
    const absl::MutexLock lock(&mutex_);
    idle_.clear();
  }
}

absl::StatusOr<std::shared_ptr<PostgresSession>> PostgresPool::Take(Use use) {
  absl::StatusOr<std::unique_ptr<PostgresSession>> session = nullptr;
  {
    const absl::MutexLock lock(&mutex_);
    const auto has_room = [&] { return lent_ < use; };
    if (!mutex_.AwaitWithTimeout(absl::Condition(&has_room), kPoolWait))
      return PostgresError("all connections are busy");
    ++lent_;
    if (!idle_.empty()) {
      session = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (*session == nullptr) session = PostgresSession::Connect(url_);
  if (!session.ok()) {
    GiveBack(nullptr);
    return session.status();
  }
  return std::shared_ptr<PostgresSession>(
      session->release(),
      [this](PostgresSession* used) { GiveBack(absl::WrapUnique(used)); });
}

void PostgresPool::GiveBack(std::unique_ptr<PostgresSession> session) {
  if (session != nullptr && !session->IsIdle())
    session->Run({{"ROLLBACK"}}).IgnoreError();
  const absl::MutexLock lock(&mutex_);
  --lent_;
  if (session != nullptr && session->IsIdle())
    idle_.push_back(std::move(session));
}

}  // namespace tunebank
