find_package(GTest CONFIG REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

add_executable(unit_tests
  unit/arch_test.cc unit/auth_test.cc unit/bundle_test.cc unit/catalog_test.cc
  unit/chunked_text_test.cc unit/client_test.cc unit/engine_test.cc
  unit/concurrency_test.cc unit/durability_test.cc unit/faulty_disk.cc
  unit/formats_test.cc unit/hot_cache_test.cc unit/key_test.cc unit/test_bank.cc
  unit/lease_test.cc unit/log_diff_test.cc unit/log_parser_test.cc
  unit/match_test.cc unit/model_test.cc
  unit/secrets_test.cc unit/test_server.cc
  unit/trace_test.cc unit/usage_test.cc unit/winner_test.cc)
target_link_libraries(unit_tests PRIVATE
  tunebank_client tunebank_formats tunebank_server GTest::gmock_main
  PkgConfig::rocksdb)
# These spend their time in the libraries, so build them the quickest way.
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON)

add_executable(client_driver e2e/client_driver.cc)
target_link_libraries(client_driver PRIVATE tunebank_client)

add_program(tunebank_bench
  bench/bench_server.cc bench/child_process.cc bench/cold_comparisons.cc
  bench/comparisons.cc bench/redis_comparisons.cc bench/redis_load.cc
  bench/empty_grpc_server.cc bench/log_workload.cc bench/main.cc
  bench/trace_comparisons.cc bench/valkey_client.cc bench/workload.cc)
target_link_libraries(tunebank_bench PRIVATE
  tunebank_client tunebank_formats tunebank_service CLI11::CLI11
  PkgConfig::hiredis)
add_dependencies(tunebank_bench tunebank tunebankd)

# The `fuzz` preset builds these with libFuzzer and the sanitizers.
if(TUNEBANK_FUZZ)
  add_custom_target(fuzzers)
  function(add_fuzzer name)
    add_executable(${name}_fuzzer fuzz/${name}_fuzzer.cc ${ARGN})
    target_link_libraries(${name}_fuzzer PRIVATE
      tunebank_client tunebank_formats tunebank_logs ZLIB::ZLIB)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name}_fuzzer PROPERTIES UNITY_BUILD ON)
    add_dependencies(fuzzers ${name}_fuzzer)
  endfunction()
  add_fuzzer(bundle_file)
  add_fuzzer(importer)
  add_fuzzer(log_parser)
  add_fuzzer(resp ${PROJECT_SOURCE_DIR}/server/redis/resp.cc)
  add_fuzzer(secrets)
endif()

# The `tsan` preset builds this.
if(TUNEBANK_TSAN)
  add_executable(concurrency_tests
    unit/concurrency_test.cc unit/test_bank.cc unit/tsan_mutex.cc)
  target_link_libraries(concurrency_tests PRIVATE tunebank_core GTest::gmock_main)
endif()
