// What every unit test may use.

#ifndef TUNEBANK_TESTS_UNIT_SUPPORT_H_
#define TUNEBANK_TESTS_UNIT_SUPPORT_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "proto/selector.h"
#include "util/random.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())

namespace tunebank {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `result` is an error of that code whose message has `text`.
template <typename Result>
testing::AssertionResult Fails(const Result& result, absl::StatusCode code,
                               absl::string_view text = "") {
  const absl::Status status = StatusOf(result);
  return testing::AssertionResult(status.code() == code &&
                                  absl::StrContains(status.message(), text))
         << status;
}

template <typename Result>
testing::AssertionResult IsBadInput(const Result& result,
                                    absl::string_view text) {
  return Fails(result, absl::StatusCode::kInvalidArgument, text);
}

// A selector for one fixed problem on `arch`, in the environment of `spec`.
inline Selector Gemm(Selector::Spec spec = {}) {
  if (spec.kernel.empty()) spec.kernel = "gemm";
  if (spec.signature.empty()) spec.signature = "M=128,N=256";
  if (spec.arch.empty()) spec.arch = "sm90";
  return Selector::Create(spec).value();
}

inline v1::Measurement Measured(const std::string& config, double time_us = 0,
                                v1::Outcome outcome = v1::OUTCOME_OK) {
  v1::Measurement measurement;
  measurement.set_config(config);
  measurement.set_time_us(time_us);
  measurement.set_outcome(outcome);
  return measurement;
}

// A new folder, which goes with this object.
class TempFolder {
 public:
  TempFolder() { create_directories(path_); }
  ~TempFolder() { remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  const std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                      ("tunebank-test-" + RandomHex(8));
};

}  // namespace tunebank

#endif  // TUNEBANK_TESTS_UNIT_SUPPORT_H_
