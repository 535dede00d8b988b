// How traces are shown in tables.

#ifndef TUNEBANK_CLIENT_CLI_TRACE_ROWS_H_
#define TUNEBANK_CLIENT_CLI_TRACE_ROWS_H_

#include <string>
#include <vector>

#include "tunebank/v1/model.pb.h"

namespace tunebank {

std::vector<std::string> TraceHeadings();
std::vector<std::string> TraceCells(const v1::TraceInfo& trace);

// Under a heading, if there are any.
void PrintTraces(
    const google::protobuf::RepeatedPtrField<v1::TraceInfo>& traces);

}  // namespace tunebank

#endif  // TUNEBANK_CLIENT_CLI_TRACE_ROWS_H_
