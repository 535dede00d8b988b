#ifndef TUNEBANK_CLIENT_FORMATS_SQLITE_H_
#define TUNEBANK_CLIENT_FORMATS_SQLITE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct sqlite3;

namespace tunebank {

// An SQLite database in memory. Not thread-safe. Errors are InvalidArgument.
class Database {
 public:
  // Column names and values, as text. NULL is empty.
  using Row = std::vector<std::pair<std::string, std::string>>;

  // From the bytes of a file, which are not trusted; none give an empty one.
  static absl::StatusOr<Database> Load(absl::string_view bytes);

  // Runs one statement, with a value for each "?".
  absl::Status Run(
      const std::string& statement, const std::vector<std::string>& values = {},
      absl::FunctionRef<absl::Status(const Row&)> visit = [](const Row&) {
        return absl::OkStatus();
      });

  // The bytes of its file.
  std::string Save() const;

 private:
  Database() = default;

  absl::Status Check(int result) const;

  std::shared_ptr<sqlite3> handle_;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_FORMATS_SQLITE_H_
