// How --json prints.

#ifndef TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
#define TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_

#include <string>

#include "proto/json.h"

namespace tunebank {

void PrintJson(const Json& value);

// Print one array, item by item.
void PrintJsonItem(const Json& item);
void FinishJsonArray();

// Within an array, it is the last item.
void PrintJsonError(const std::string& message);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_JSON_OUTPUT_H_
