// Every dialect. docs/traces.md lists the lines that each knows.

#ifndef TUNEBANK_LOGS_DIALECTS_DIALECTS_H_
#define TUNEBANK_LOGS_DIALECTS_DIALECTS_H_

#include <memory>

#include "logs/dialect.h"

namespace tunebank {

std::unique_ptr<Dialect> NewAitemplateDialect();
std::unique_ptr<Dialect> NewAmdFaultDialect();
std::unique_ptr<Dialect> NewAmdRuntimeDialect();
std::unique_ptr<Dialect> NewAmdgpuRemarksDialect();
std::unique_ptr<Dialect> NewCrashDialect();
std::unique_ptr<Dialect> NewCutlassDialect();
std::unique_ptr<Dialect> NewHsakmtDialect();
std::unique_ptr<Dialect> NewInductorAutotuneDialect();
std::unique_ptr<Dialect> NewInductorCodeDialect();
std::unique_ptr<Dialect> NewNvfuserDialect();
std::unique_ptr<Dialect> NewPtxasDialect();
std::unique_ptr<Dialect> NewTorchLogsDialect();
std::unique_ptr<Dialect> NewTorchTraceDialect();
std::unique_ptr<Dialect> NewTritonDialect();
std::unique_ptr<Dialect> NewTritonParseDialect();

}  // namespace tunebank

#endif  // TUNEBANK_LOGS_DIALECTS_DIALECTS_H_
