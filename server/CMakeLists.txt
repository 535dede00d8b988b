add_library(tunebank_core
  core/act_plans.cc core/acts.cc core/aliases.cc core/auth.cc core/background.cc
  core/bundle_reader.cc core/bundles.cc core/caller.cc core/catalog.cc
  core/claims.cc core/debug_rules.cc core/live_traces.cc
  core/demand.cc core/diff.cc core/explain.cc
  core/graph_secrets.cc
  core/leases.cc core/lookup_tally.cc core/neighbours.cc core/offers.cc
  core/pager.cc
  core/plan_deletion.cc core/plan_pin.cc core/plan_revocation.cc
  core/push.cc core/results.cc core/retention.cc core/sequencer.cc
  core/staged_bundle.cc
  core/stock_answers.cc core/stock_cache.cc core/suggest.cc core/tokens.cc core/trace_diff.cc
  core/trace_events.cc
  core/trace_filter.cc core/trace_links.cc core/trace_search.cc
  core/trace_uploads.cc core/trace_writer.cc core/traces.cc core/usage.cc
  core/version_change.cc core/wanted.cc)
target_link_libraries(tunebank_core
  PUBLIC tunebank_logs tunebank_storage PRIVATE OpenSSL::Crypto simdjson::simdjson)

file(GLOB web_assets CONFIGURE_DEPENDS web/assets/*)
embed_text_files(web_assets.h kWebAssets ${web_assets})

add_library(tunebank_server
  log.cc metrics.cc migration.cc server.cc store.cc
  grpc/grpc_call.cc grpc/grpc_door.cc grpc/grpc_service.cc
  net/tcp_server.cc
  redis/redis_door.cc redis/redis_session.cc redis/resp.cc redis/set_queue.cc
  web/bundle_pages.cc web/confirm_page.cc web/entry_page.cc web/http_server.cc
  web/kernel_page.cc web/links.cc web/list_pages.cc web/overview_page.cc
  web/page.cc web/plot.cc web/search_page.cc web/sessions.cc web/templates.cc
  web/trace_page.cc web/traces_page.cc web/views.cc web/web_door.cc)
target_include_directories(tunebank_server SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
# Clang 14 cannot compile coroutines with this one of the UBSan checks.
target_compile_options(tunebank_server PRIVATE
  $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
target_link_libraries(tunebank_server
  PUBLIC tunebank_core
  PRIVATE tunebank_json Boost::headers gRPC::grpc++ gRPC::grpc++_reflection
          OpenSSL::SSL ${PROMETHEUS_LIBRARY})

add_program(tunebankd main.cc options.cc)
target_link_libraries(tunebankd PRIVATE tunebank_server CLI11::CLI11)
