#include "client/cli/json_output.h"

#include <utility>

#include "client/cli/terminal.h"

namespace tunebank {
namespace {

// Of the process's standard output.
bool is_in_array = false;

}  // namespace

void PrintJson(const Json& value) { PrintBytes(JsonText(value) + "\n"); }

void PrintJsonItem(const Json& item) {
  PrintBytes((std::exchange(is_in_array, true) ? ",\n" : "[") + JsonText(item));
}

void FinishJsonArray() {
  PrintBytes(std::exchange(is_in_array, false) ? "]\n" : "[]\n");
}

void PrintJsonError(const std::string& message) {
  const Json error = {{"error", message}};
  if (!is_in_array) return PrintJson(error);
  PrintJsonItem(error);
  FinishJsonArray();
}

}  // namespace tunebank
