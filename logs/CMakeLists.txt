add_library(tunebank_logs
  dialect.cc diff.cc log_parser.cc scanner.cc search_pattern.cc
  secrets.cc summary.cc
  dialects/aitemplate.cc dialects/amd_fault.cc dialects/amd_runtime.cc
  dialects/amdgpu_remarks.cc dialects/crash.cc dialects/cutlass.cc
  dialects/hsakmt.cc dialects/inductor_autotune.cc dialects/inductor_code.cc
  dialects/nvfuser.cc dialects/ptxas.cc dialects/torch_logs.cc
  dialects/torch_trace.cc dialects/triton.cc dialects/tritonparse.cc)
target_link_libraries(tunebank_logs
  PUBLIC tunebank_vocabulary PkgConfig::libre2
  PRIVATE PkgConfig::libhs simdjson::simdjson)
