#include "client/cli/json_output.h"

#include <utility>

#include "client/cli/terminal.h"

namespace tunebank {

void PrintJson(const Json& value) { PrintBytes(JsonText(value) + "\n"); }

void JsonArrayPrinter::Add(const Json& item) {
  PrintBytes((std::exchange(is_empty_, false) ? "[" : ",\n") + JsonText(item));
}

void JsonArrayPrinter::Finish() const {
  PrintBytes(is_empty_ ? "[]\n" : "]\n");
}

}  // namespace tunebank
