add_proto_library(tunebank_messages ROOT ${CMAKE_CURRENT_SOURCE_DIR} PROTOS
  tunebank/v1/act.proto tunebank/v1/admin.proto tunebank/v1/advice.proto
  tunebank/v1/bundle.proto tunebank/v1/model.proto tunebank/v1/service.proto
  tunebank/v1/trace.proto)

add_proto_library(tunebank_service GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} PROTOS
  tunebank/v1/service.proto)
target_link_libraries(tunebank_service PUBLIC tunebank_messages gRPC::grpc++)

embed_text_files(debug_switch_table.h kDebugSwitchTable
  ${CMAKE_CURRENT_SOURCE_DIR}/debug_switches.json)

add_library(tunebank_vocabulary
  arch.cc backup_file.cc bundle_index.cc changes.cc
  debug_switches.cc describe.cc device.cc entry_filter.cc environment.cc
  key.cc local_server.cc match.cc measurement.cc names.cc packed_lookup.cc
  result_set.cc selector.cc signature.cc)
target_link_libraries(tunebank_vocabulary
  PUBLIC tunebank_messages tunebank_util
  PRIVATE PkgConfig::libre2 nlohmann_json::nlohmann_json)

add_library(tunebank_json json.cc)
target_link_libraries(tunebank_json
  PUBLIC tunebank_vocabulary nlohmann_json::nlohmann_json)
