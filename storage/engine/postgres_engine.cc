// docs/postgresql.md describes the tables.

#include "storage/engine/postgres_engine.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "storage/engine/postgres_session.h"
#include "util/hash.h"
#include "util/status_macros.h"

namespace tunebank {
namespace {

// An index cannot hold a longer key, so the rest is the `tail`, and a digest of
// it is indexed.
constexpr size_t kHeadBytes = 2000;
constexpr size_t kRowsPerStatement = 1000;
constexpr size_t kBytesPerStatement = size_t{4} << 20;
// A counter is the sum of this many rows, so that writers rarely wait for one.
constexpr int kCounterShards = 64;
constexpr int kMostPageRows = 2048;
constexpr int kDeadlockAttempts = 4;

const char* TableOf(Space space) {
  return space == Space::kChunks ? "tunebank_chunks" : "tunebank_records";
}

// Keys, as the columns have them.
struct KeyColumns {
  void Add(absl::string_view key) {
    const absl::string_view tail = key.substr(std::min(key.size(), kHeadBytes));
    heads.Add(key.substr(0, kHeadBytes));
    tails.Add(tail);
    if (tail.empty()) return digests.Add("");
    Digest digest;
    digest.Add(tail);
    digests.Add(digest.Hex());
  }

  SqlArray heads;
  SqlArray digests;
  SqlArray tails;
};

// After every head that starts with `prefix`.
std::string HeadsEnd(absl::string_view prefix) {
  const std::string end = EndOfPrefix(prefix.substr(0, kHeadBytes));
  return end.empty() ? std::string(kHeadBytes + 1, '\xFF') : end;
}

// Up to `limit` keys after `after`, with their values.
SqlStatement PageQuery(Space space, absl::string_view prefix,
                       const std::string& after, int limit) {
  if (space == Space::kCounters) {
    return {
        absl::StrCat(
            "SELECT key, sum(amount)::bigint FROM tunebank_counters WHERE key "
            "> $1::bytea AND key < $2::bytea GROUP BY key ORDER BY key LIMIT ",
            limit),
        {after, HeadsEnd(prefix)}};
  }
  return {
      absl::StrCat("SELECT head || tail, value FROM ", TableOf(space),
                   " WHERE head >= $1::bytea AND head < $3::bytea AND (head > "
                   "$1 OR tail > $2::bytea) ORDER BY head, tail LIMIT ",
                   limit),
      {after.substr(0, kHeadBytes),
       after.substr(std::min(after.size(), kHeadBytes)), HeadsEnd(prefix)}};
}

// Up to `limit` keys after each prefix, with that prefix's place, from 1.
SqlStatement KeysQuery(absl::Span<const std::string> prefixes, size_t limit) {
  KeyColumns starts;
  SqlArray ends;
  for (const std::string& prefix : prefixes) {
    starts.Add(prefix);
    ends.Add(HeadsEnd(prefix));
  }
  return {absl::StrCat(
              "SELECT place, key "
              "FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]) "
              "WITH ORDINALITY AS p (head, tail, past, place), "
              "LATERAL (SELECT r.head || r.tail AS key FROM tunebank_records r "
              "WHERE r.head >= p.head AND r.head < p.past "
              "AND (r.head > p.head OR r.tail > p.tail) "
              "ORDER BY r.head, r.tail LIMIT ",
              limit, ") AS found ORDER BY place, key"),
          {starts.heads.Encoded(), starts.tails.Encoded(), ends.Encoded()}};
}

int FirstPageRows(Space space) { return space == Space::kChunks ? 8 : 128; }

// Visits the rows of a PageQuery, and returns whether to go on.
absl::StatusOr<bool> VisitPage(Space space, const SqlRows& rows,
                               absl::string_view prefix,
                               Reader::ScanVisitor visit) {
  for (int row = 0; row < rows.size(); ++row) {
    const absl::string_view key = rows.At(row, 0).value_or("");
    const absl::string_view value = rows.At(row, 1).value_or("");
    if (!absl::StartsWith(key, prefix)) return false;
    const std::string count =
        space == Space::kCounters ? EncodeCounter(FromSqlBigint(value)) : "";
    ASSIGN_OR_RETURN(const bool more, visit(key.substr(prefix.size()),
                                            count.empty() ? value : count));
    if (!more) return false;
  }
  return true;
}

template <typename Interface>
class SqlReader : public Interface {
 public:
  absl::StatusOr<std::optional<std::string>> Get(
      Space space, absl::string_view key) const override {
    ASSIGN_OR_RETURN(const SqlRows rows,
                     space == Space::kCounters
                         ? Query({"SELECT sum(amount)::bigint FROM "
                                  "tunebank_counters WHERE key = $1::bytea",
                                  {std::string(key)}})
                         : ValuesOf(space, {key}));
    const std::optional<absl::string_view> value = rows.At(0, 0);
    if (!value.has_value()) return std::nullopt;
    return space == Space::kCounters ? EncodeCounter(FromSqlBigint(*value))
                                     : std::string(*value);
  }

  absl::Status MultiGet(absl::Span<const absl::string_view> keys,
                        Reader::KeyVisitor visit) const override {
    for (size_t first = 0; first < keys.size(); first += kRowsPerStatement) {
      ASSIGN_OR_RETURN(
          const SqlRows rows,
          ValuesOf(Space::kRecords, keys.subspan(first, kRowsPerStatement)));
      for (int row = 0; row < rows.size(); ++row)
        RETURN_IF_ERROR(visit(first + row, rows.At(row, 0)));
    }
    return absl::OkStatus();
  }

  absl::Status ListKeys(absl::Span<const std::string> prefixes, size_t limit,
                        Reader::SuffixVisitor visit) const override {
    for (size_t first = 0; first < prefixes.size();
         first += kRowsPerStatement) {
      ASSIGN_OR_RETURN(
          const SqlRows rows,
          Query(KeysQuery(prefixes.subspan(first, kRowsPerStatement), limit)));
      for (int row = 0; row < rows.size(); ++row) {
        const size_t index =
            first + FromSqlBigint(rows.At(row, 0).value_or("")) - 1;
        absl::string_view key = rows.At(row, 1).value_or("");
        if (absl::ConsumePrefix(&key, prefixes[index])) visit(index, key);
      }
    }
    return absl::OkStatus();
  }

 protected:
  virtual absl::StatusOr<SqlRows> Query(
      const SqlStatement& statement) const = 0;

 private:
  absl::StatusOr<SqlRows> ValuesOf(
      Space space, absl::Span<const absl::string_view> keys) const {
    KeyColumns columns;
    for (const absl::string_view key : keys) columns.Add(key);
    return Query(
        {absl::StrCat("SELECT (SELECT value FROM ", TableOf(space),
                      " WHERE head = k.head AND digest = k.digest) FROM "
                      "unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS k "
                      "(head, digest, place) ORDER BY place"),
         {columns.heads.Encoded(), columns.digests.Encoded()}});
  }
};

// Reads within one transaction.
class SessionReader : public SqlReader<Reader> {
 public:
  explicit SessionReader(absl::StatusOr<PostgresPool::Loan> loan)
      : loan_(std::move(loan)) {}

  absl::Status Scan(Space space, absl::string_view prefix,
                    absl::string_view after, ScanVisitor visit) const override {
    std::string position = absl::StrCat(prefix, after);
    for (int limit = FirstPageRows(space);;
         limit = space == Space::kChunks ? limit
                                         : std::min(4 * limit, kMostPageRows)) {
      ASSIGN_OR_RETURN(const SqlRows rows,
                       Query(PageQuery(space, prefix, position, limit)));
      ASSIGN_OR_RETURN(const bool more, VisitPage(space, rows, prefix, visit));
      if (!more || rows.size() < limit) return absl::OkStatus();
      position = std::string(rows.At(limit - 1, 0).value_or(""));
    }
  }

 private:
  absl::StatusOr<SqlRows> Query(const SqlStatement& statement) const override {
    RETURN_IF_ERROR(loan_.status());
    const absl::MutexLock lock(&mutex_);
    return loan_->session->Run({statement});
  }

  const absl::StatusOr<PostgresPool::Loan> loan_;
  mutable absl::Mutex mutex_;
};

// Applies a batch and commits, in statements of bounded size.
class BatchWriter {
 public:
  explicit BatchWriter(PostgresSession& session) : session_(session) {}

  absl::Status Commit(const Batch& batch, int shard) {
    std::map<absl::string_view, int64_t> increments;
    for (const Batch::Change& change : batch.changes()) {
      if (change.action == Batch::Action::kIncrement) {
        increments[change.key] += DecodeCounter(change.value);
      } else if (change.space == Space::kCounters) {
        statements_.push_back(
            {"DELETE FROM tunebank_counters WHERE key = $1::bytea",
             {change.key}});
      } else {
        RETURN_IF_ERROR(Add(change));
      }
    }
    for (auto& [kind, rows] : pending_) Seal(kind, rows);
    // Last and in order, since they stay locked until the commit.
    for (const auto& [key, amount] : increments) {
      statements_.push_back(
          {absl::StrCat(
               "INSERT INTO tunebank_counters AS c VALUES ($1::bytea, ", shard,
               ", $2::bigint) ON CONFLICT (key, shard) DO UPDATE SET amount = "
               "c.amount + excluded.amount"),
           {std::string(key), SqlBigint(amount)}});
    }
    statements_.push_back({"COMMIT"});
    return session_.Run(statements_).status();
  }

 private:
  using Kind = std::pair<Space, Batch::Action>;
  struct Rows {
    KeyColumns keys;
    SqlArray values;
  };

  absl::Status Add(const Batch::Change& change) {
    const Kind kind = {change.space, change.action};
    Rows& rows = pending_[kind];
    rows.keys.Add(change.key);
    rows.values.Add(change.value);
    if (rows.values.size() < kRowsPerStatement &&
        rows.values.bytes() < kBytesPerStatement)
      return absl::OkStatus();
    Seal(kind, rows);
    return session_.Run(std::exchange(statements_, {})).status();
  }

  void Seal(const Kind& kind, Rows& rows) {
    if (rows.values.size() == 0) return;
    SqlStatement& statement = statements_.emplace_back();
    statement.parameters = {rows.keys.heads.Encoded(),
                            rows.keys.digests.Encoded()};
    if (kind.second == Batch::Action::kDelete) {
      statement.text =
          absl::StrCat("DELETE FROM ", TableOf(kind.first),
                       " WHERE head = ANY($1::bytea[]) AND (head, digest) IN "
                       "(SELECT * FROM unnest($1, $2::bytea[]))");
    } else {
      statement.text =
          absl::StrCat("INSERT INTO ", TableOf(kind.first),
                       " SELECT * FROM unnest($1::bytea[], $2::bytea[], "
                       "$3::bytea[], $4::bytea[]) ON CONFLICT (head, digest) "
                       "DO UPDATE SET value = excluded.value");
      statement.parameters.push_back(rows.keys.tails.Encoded());
      statement.parameters.push_back(rows.values.Encoded());
    }
    rows = Rows();
  }

  PostgresSession& session_;
  std::map<Kind, Rows> pending_;
  std::vector<SqlStatement> statements_;
};

// A row that is inserted and deleted at once makes others who insert it wait
// for the commit. It also makes a transaction that changes nothing wait for the
// standby, as it must: what it has read may not be there yet.
std::vector<SqlStatement> BeginAndLock(
    const std::vector<absl::string_view>& guarded) {
  std::vector<int64_t> ids;
  ids.reserve(guarded.size());
  for (const absl::string_view key : guarded)
    ids.push_back(static_cast<int64_t>(StableHash(key)));
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  SqlArray array(SqlArray::kBigint);
  for (const int64_t id : ids) array.Add(SqlBigint(id));
  return {{"BEGIN ISOLATION LEVEL READ COMMITTED"},
          // Or the locks of a server whose machine has died would stay.
          {"SET LOCAL idle_in_transaction_session_timeout = '2min'"},
          {"INSERT INTO tunebank_locks SELECT unnest($1::bigint[])",
           {array.Encoded()}},
          {"DELETE FROM tunebank_locks WHERE id = ANY($1::bigint[])",
           {array.Encoded()}}};
}

class PostgresEngine : public SqlReader<Engine> {
 public:
  explicit PostgresEngine(const std::string& url) : pool_(url) {}

  absl::Status SetUp(int format_version) {
    const SqlStatement read = {
        "SELECT max(version)::bigint FROM tunebank_format"};
    RETURN_IF_ERROR(Query({"SELECT 1"}).status());
    absl::StatusOr<SqlRows> rows = Query(read);
    if (!rows.ok()) {
      // Of servers that race here one succeeds, and the others read what it
      // made.
      const absl::Status made = CreateTables(format_version);
      rows = Query(read);
      if (!rows.ok()) return made.ok() ? rows.status() : made;
    }
    const int64_t found = FromSqlBigint(rows->At(0, 0).value_or(""));
    if (found == format_version) return absl::OkStatus();
    // Before any record is migrated, so that no earlier release opens them.
    if (found < format_version)
      return pool_
          .Lend(PostgresPool::kTransaction,
                {{absl::StrCat("INSERT INTO tunebank_format VALUES (",
                               format_version, ") ON CONFLICT DO NOTHING")}})
          .status();
    return absl::FailedPreconditionError(
        absl::StrCat("the database has format version ", found,
                     ", which is newer than this tunebankd's ", format_version,
                     "; upgrade tunebankd"));
  }

  absl::Status Scan(Space space, absl::string_view prefix,
                    absl::string_view after, ScanVisitor visit) const override {
    // Several pages need a snapshot, but most scans have one.
    const int limit = FirstPageRows(space);
    ASSIGN_OR_RETURN(
        const SqlRows rows,
        Query(PageQuery(space, prefix, absl::StrCat(prefix, after), limit)));
    return rows.size() < limit
               ? VisitPage(space, rows, prefix, visit).status()
               : NewSnapshot()->Scan(space, prefix, after, visit);
  }

  std::unique_ptr<Reader> NewSnapshot() const override {
    return std::make_unique<SessionReader>(pool_.Lend(
        PostgresPool::kSnapshot,
        {{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}, {"SELECT 1"}}));
  }

  absl::Status Transact(std::vector<absl::string_view> guarded,
                        Decision decide) override {
    const std::vector<SqlStatement> begin = BeginAndLock(guarded);
    for (int attempt = 1;; ++attempt) {
      ASSIGN_OR_RETURN(const PostgresPool::Loan loan,
                       pool_.Lend(PostgresPool::kTransaction, begin));
      Batch batch;
      RETURN_IF_ERROR(decide(SessionReader(loan), batch));
      absl::Status status =
          BatchWriter(*loan.session)
              .Commit(batch, static_cast<int>(commits_++ % kCounterShards));
      if (!absl::IsAborted(status)) return status;
      if (attempt == kDeadlockAttempts)
        return absl::UnavailableError(status.message());
    }
  }

  // It waits for the standby too, or a failover could lose a part of an upload
  // that is then committed.
  absl::Status Stage(const Batch& batch) override {
    return Transact({}, [&](const Reader& /*reader*/, Batch& all) {
      all = batch;
      return absl::OkStatus();
    });
  }

  EngineHealth Health() const override {
    const absl::StatusOr<SqlRows> rows =
        Query({"SELECT pg_total_relation_size('tunebank_records') + "
               "pg_total_relation_size('tunebank_chunks'), (SELECT count(*) "
               "FROM pg_settings WHERE name = 'synchronous_standby_names' AND "
               "setting <> '')"});
    if (!rows.ok()) return {rows.status(), rows.status()};
    return {
        .used_bytes =
            static_cast<uint64_t>(FromSqlBigint(rows->At(0, 0).value_or(""))),
        .waits_for_standby = FromSqlBigint(rows->At(0, 1).value_or("")) != 0};
  }

  bool is_shared() const override { return true; }

 private:
  absl::StatusOr<SqlRows> Query(const SqlStatement& statement) const override {
    ASSIGN_OR_RETURN(const PostgresPool::Loan loan,
                     pool_.Lend(PostgresPool::kQuery, {statement}));
    return loan.rows;
  }

  absl::Status CreateTables(int format_version) {
    constexpr char kKeyed[] =
        " (head bytea, digest bytea, tail bytea NOT NULL, value bytea NOT "
        "NULL, PRIMARY KEY (head, digest))";
    return pool_
        .Lend(PostgresPool::kTransaction,
              {{"BEGIN"},
               {"CREATE TABLE tunebank_format (version integer PRIMARY KEY)"},
               {absl::StrCat("INSERT INTO tunebank_format VALUES (",
                             format_version, ")")},
               {absl::StrCat("CREATE TABLE tunebank_records", kKeyed)},
               {absl::StrCat("CREATE TABLE tunebank_chunks", kKeyed)},
               {"CREATE TABLE tunebank_counters (key bytea, shard integer, "
                "amount bigint NOT NULL, PRIMARY KEY (key, shard))"},
               {"CREATE TABLE tunebank_locks (id bigint PRIMARY KEY)"},
               {"COMMIT"}})
        .status();
  }

  mutable PostgresPool pool_;
  std::atomic<uint32_t> commits_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenPostgresEngine(
    const std::string& url, int format_version) {
  auto engine = std::make_unique<PostgresEngine>(url);
  RETURN_IF_ERROR(engine->SetUp(format_version));
  return engine;
}

}  // namespace tunebank
