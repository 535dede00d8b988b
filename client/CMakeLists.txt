add_library(tunebank_formats
  formats/aitemplate.cc formats/aiter.cc formats/aiter_schema.cc
  formats/aiter_triton.cc formats/archive.cc formats/csv_table.cc
  formats/exporting.cc formats/format.cc formats/inductor.cc
  formats/json_file.cc formats/json_lines.cc formats/json_text.cc
  formats/registry.cc formats/row_writer.cc formats/sqlite.cc formats/triton.cc
  formats/triton_cache.cc formats/tunableop.cc formats/vllm.cc
  formats/vllm_name.cc formats/wanted_lists.cc)
target_link_libraries(tunebank_formats
  PUBLIC tunebank_json
  PRIVATE csv::csv LibArchive::LibArchive OpenSSL::Crypto PkgConfig::libre2
          simdjson::simdjson SQLite::SQLite3)

add_program(tunebank
  cli/acts.cc cli/admin.cc cli/advice.cc cli/command.cc cli/debug.cc cli/diff.cc
  cli/distorted_runs.cc cli/json_output.cc cli/ls.cc cli/main.cc
  cli/output_files.cc cli/own_secrets.cc
  cli/pull.cc cli/push.cc cli/push_inputs.cc cli/put_get.cc
  cli/remote.cc cli/run.cc cli/server_info.cc cli/shared_flags.cc cli/show.cc
  cli/subprocess.cc cli/terminal.cc cli/trace_add.cc cli/trace_browse.cc
  cli/trace_cat.cc cli/trace_rows.cc cli/trace_search.cc cli/trace_streamer.cc
  cli/wanted.cc)
target_link_libraries(tunebank PRIVATE tunebank_client tunebank_formats CLI11::CLI11)
