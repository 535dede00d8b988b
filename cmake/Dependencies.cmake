# Finds the libraries that deploy/packages.txt installs.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(mimalloc CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

pkg_check_modules(libhs REQUIRED IMPORTED_TARGET libhs)
pkg_check_modules(libre2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

find_library(CSV_LIBRARY csv REQUIRED)
find_library(PROMETHEUS_LIBRARY prometheus-cpp-core REQUIRED)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)

option(TUNEBANK_MIMALLOC "Allocate with mimalloc, which sanitizers cannot watch" ON)

# Adds one of the project's programs. They allocate with mimalloc, which no
# symbol of theirs names, so the linker must be told to keep it.
function(add_program target)
  add_executable(${target} ${ARGN})
  target_compile_definitions(${target} PRIVATE
    TUNEBANK_VERSION="${PROJECT_VERSION}")
  if(TUNEBANK_MIMALLOC)
    target_link_libraries(${target} PRIVATE
      -Wl,--no-as-needed mimalloc -Wl,--as-needed)
  endif()
endfunction()
