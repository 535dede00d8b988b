// How --json prints.

#ifndef TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
#define TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_

#include "proto/json.h"

namespace tunebank {

void PrintJson(const Json& value);

// Prints an array item by item.
class JsonArrayPrinter {
 public:
  void Add(const Json& item);
  void Finish() const;

 private:
  bool is_empty_ = true;
};

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
