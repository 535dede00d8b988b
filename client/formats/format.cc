#include "client/formats/format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "util/errors.h"

namespace tunebank {

absl::Status InputFile::AtLine(size_t line, const absl::Status& status) const {
  return status.ok() ? status : At(absl::StrCat(label, ":", line), status);
}

absl::Status InputFile::Refuse(absl::string_view cause) const {
  return BadInput(label, ": ", cause);
}

std::string InputFile::LowerCaseName() const {
  return absl::AsciiStrToLower(path.filename().string());
}

bool InputFile::IsUntunedList() const {
  return absl::StrContains(LowerCaseName(), "untuned") &&
         absl::EndsWith(LowerCaseName(), ".csv");
}

}  // namespace tunebank
