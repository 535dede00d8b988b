add_library(tunebank_util
  address.cc compression.cc csv.cc files.cc gram_filter.cc hash.cc random.cc
  text.cc threads.cc url.cc)
target_include_directories(tunebank_util PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(tunebank_util PUBLIC cxx_std_20)
target_link_libraries(tunebank_util
  PUBLIC absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::status
         absl::statusor absl::str_format absl::strings absl::synchronization
         absl::time
  PRIVATE csv::csv Boost::headers $<TARGET_NAME_IF_EXISTS:Boost::url>
          PkgConfig::xxhash PkgConfig::zstd
          simdjson::simdjson)
