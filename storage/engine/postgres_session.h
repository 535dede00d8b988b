#ifndef TUNEBANK_STORAGE_ENGINE_POSTGRES_SESSION_H_
#define TUNEBANK_STORAGE_ENGINE_POSTGRES_SESSION_H_

// Connections to PostgreSQL. Errors are ResourceExhausted for a full disk,
// DataLoss for damage, Aborted for a deadlock, and otherwise Unavailable.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"

struct pg_conn;
struct pg_result;

namespace tunebank {

// Parameters are in PostgreSQL's binary form, which for a bytea is its bytes.
struct SqlStatement {
  std::string text;
  std::vector<std::string> parameters;
};

std::string SqlBigint(int64_t number);
int64_t FromSqlBigint(absl::string_view bytes);

// Builds the binary form of an array.
class SqlArray {
 public:
  enum Type : uint32_t { kBytea = 17, kBigint = 20 };
  explicit SqlArray(Type type = kBytea) : type_(type) {}

  void Add(absl::string_view element);
  size_t size() const { return size_; }
  size_t bytes() const { return elements_.size(); }
  std::string Encoded() const;

 private:
  Type type_;
  uint32_t size_ = 0;
  std::string elements_;
};

// A statement's result, in binary.
class SqlRows {
 public:
  explicit SqlRows(pg_result* result = nullptr);

  int size() const;
  // Valid while these rows are. NULL is nullopt.
  std::optional<absl::string_view> At(int row, int column) const;

 private:
  std::shared_ptr<pg_result> result_;
};

// One connection. Not thread-safe.
class PostgresSession {
 public:
  // To the one of the URL's hosts that takes writes.
  static absl::StatusOr<std::unique_ptr<PostgresSession>> Connect(
      const std::string& url);
  ~PostgresSession();

  // Runs them in one round trip, and returns the last one's rows. After an
  // error the session is lost, and a commit may have happened.
  absl::StatusOr<SqlRows> Run(absl::Span<const SqlStatement> statements);

  // Whether it works, and is in no transaction.
  bool IsIdle() const;

 private:
  explicit PostgresSession(pg_conn* connection) : connection_(connection) {}

  absl::StatusOr<SqlRows> Exchange(absl::Span<const SqlStatement> statements);
  absl::Status AwaitResult();
  absl::Status ConnectionError() const;

  pg_conn* const connection_;
  std::string warning_;
  bool failed_ = false;
};

// Thread-safe. It must outlive the sessions that it lends.
class PostgresPool {
 public:
  // Long uses leave some connections to short ones, which they may themselves
  // need.
  enum Use { kSnapshot = 20, kTransaction = 28, kQuery = 32 };

  struct Loan {
    std::shared_ptr<PostgresSession>
        session;  // It goes back when this is dropped.
    SqlRows rows;
  };

  explicit PostgresPool(std::string url) : url_(std::move(url)) {}

  // Runs `first`, which must be safe to repeat, on a session that it then
  // lends.
  absl::StatusOr<Loan> Lend(Use use, absl::Span<const SqlStatement> first);

 private:
  absl::StatusOr<std::shared_ptr<PostgresSession>> Take(Use use);
  void GiveBack(std::unique_ptr<PostgresSession> session);

  const std::string url_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<PostgresSession>> idle_ ABSL_GUARDED_BY(mutex_);
  int lent_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tunebank

#endif  // TUNEBANK_STORAGE_ENGINE_POSTGRES_SESSION_H_
