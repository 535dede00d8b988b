#include "storage/records.h"

#include "absl/strings/str_cat.h"

namespace tunebank {

std::string TablePrefix(Table table, absl::string_view name_space) {
  const char letter = static_cast<char>(table);
  return absl::StrCat(absl::string_view(&letter, 1), name_space, kSeparator);
}

std::string Ascending(uint64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) {
    bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

absl::Status ParseRecord(absl::string_view bytes,
                         google::protobuf::MessageLite& record) {
  if (record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      absl::StrCat("a stored ", record.GetTypeName(), " is damaged"));
}

}  // namespace tunebank
