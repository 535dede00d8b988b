#include "tests/unit/test_bank.h"

#include <utility>
#include <vector>

#include "server/core/push.h"

namespace tunebank {
namespace {

// The larger is several sorted files in the tests' engines.
int RowsOfWrite(int number) { return number % TestBank::kKinds == 2 ? 3 : 130; }
std::string NameOfWrite(int number) { return absl::StrCat("w", number); }
std::string BlobOfWrite(int number) {
  return std::string(5000, 'x') + NameOfWrite(number);
}

}  // namespace

TestBank::TestBank(std::unique_ptr<Engine> engine, const Budgets& budgets)
    : bank_(std::move(engine), {"secret"}, budgets, /*cache_bytes=*/1 << 20),
      caller_(bank_.gatekeeper.AdmitToken("secret", "").value()) {}

absl::Status TestBank::Write(int number) {
  if (number % kKinds == 1)
    return bank_.stock.Set(caller_, NameOfWrite(number), BlobOfWrite(number));
  if (number % kKinds != 0) return Push(number, RowsOfWrite(number));
  v1::PutRequest request;
  Gemm({.kernel = NameOfWrite(number), .signature = "M=0"}).AddTo(request);
  *request.mutable_measurement() = Measured("c");
  return bank_.results.Put(caller_, request).status();
}

bool TestBank::Has(int number) {
  if (number % kKinds == 0) return HasRow(number, 0);
  if (number % kKinds == 1) {
    const std::optional<std::string> blob =
        bank_.stock.Get(caller_, NameOfWrite(number)).value();
    EXPECT_EQ(blob.value_or(BlobOfWrite(number)), BlobOfWrite(number));
    return blob.has_value();
  }
  v1::BundleRef ref;
  ref.set_name(NameOfWrite(number));
  const bool is_there = bank_.bundles.Fetch(caller_, ref).ok();
  for (int row = 0; row < RowsOfWrite(number); ++row)
    EXPECT_EQ(HasRow(number, row), is_there) << "write " << number;
  return is_there;
}

absl::Status TestBank::Push(int number, int rows) {
  std::vector<v1::PushBundleRequest> steps(1);
  steps[0].mutable_header()->set_name(NameOfWrite(number));
  v1::BundlePart::File& file =
      *steps.emplace_back().mutable_part()->mutable_file();
  file.set_path("rows.jsonl");
  file.set_format("jsonl");
  v1::ResultGroup& group =
      *steps.emplace_back().mutable_part()->mutable_results()->add_groups();
  group.set_kernel(NameOfWrite(number));
  group.set_arch("sm90");
  for (int row = 0; row < rows; ++row) {
    group.add_rows()->set_signature(absl::StrCat("M=", row));
    *group.mutable_rows(row)->mutable_measurement() = Measured("c");
  }
  if (number % kKinds == 3) {
    steps.emplace_back().mutable_part()->set_trace("log");
    steps.emplace_back().mutable_part()->set_data(absl::StrCat(
        NameOfWrite(number), "\n", RandomHex(8), std::string(10'000, 'x')));
  }
  steps.emplace_back().set_commit(true);
  auto next = steps.begin();
  return PushBundle(*bank_.engine, bank_.sequencer, bank_.entries,
                    bank_.aliases, caller_,
                    [&](v1::PushBundleRequest& step) {
                      step = *next++;
                      return true;
                    })
      .status();
}

bool TestBank::HasRow(int number, int row) {
  v1::LookupRequest request;
  Gemm({.kernel = NameOfWrite(number), .signature = absl::StrCat("M=", row)})
      .key()
      .parts()
      .ToProto(*request.add_queries()->add_keys());
  return bank_.results.Lookup(caller_, request).value().answers(0).config() ==
         "c";
}

}  // namespace tunebank
