add_library(tunebank_engine
  engine/engine.cc engine/key_locks.cc engine/postgres_engine.cc
  engine/postgres_session.cc engine/reopening_engine.cc
  engine/rocksdb_engine.cc engine/step.cc)
target_link_libraries(tunebank_engine
  PUBLIC tunebank_util PRIVATE PkgConfig::rocksdb PostgreSQL::PostgreSQL)

add_proto_library(tunebank_records ROOT ${PROJECT_SOURCE_DIR} PROTOS
  storage/records.proto)
target_link_libraries(tunebank_records PUBLIC tunebank_messages)

add_library(tunebank_storage
  act_table.cc alias_table.cc blob_table.cc bundle_table.cc chunked_text.cc counters.cc
  data_folder.cc entry_table.cc integrity.cc key_offers.cc link_table.cc
  records.cc revocations.cc winner.cc trace_table.cc transfer.cc upload.cc zone_index.cc)
target_link_libraries(tunebank_storage
  PUBLIC tunebank_engine tunebank_records tunebank_vocabulary)
