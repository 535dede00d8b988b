#ifndef TUNEBANK_TESTS_UNIT_TEST_BANK_H_
#define TUNEBANK_TESTS_UNIT_TEST_BANK_H_

#include <memory>
#include <string>

#include "server/core/bank.h"
#include "tests/unit/support.h"

namespace tunebank {

// The core without its doors, and numbered writes of each kind. Thread-safe.
class TestBank {
 public:
  static constexpr int kKinds = 4;

  explicit TestBank(std::unique_ptr<Engine> engine,
                    const Budgets& budgets = {});

  Bank& bank() { return bank_; }
  const Caller& caller() const { return caller_; }

  // By `number % kKinds`: a put, a large blob, a small bundle, or a larger one
  // with a trace.
  absl::Status Write(int number);

  // Whether that write is there. The test fails if only a part of it is.
  bool Has(int number);

 private:
  absl::Status Push(int number, int rows);
  bool HasRow(int number, int row);

  Bank bank_;
  const Caller caller_;
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_UNIT_TEST_BANK_H_
