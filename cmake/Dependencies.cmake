# Finds what the programs need beyond the client library.

find_package(CLI11 CONFIG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(mimalloc CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(SQLite3 REQUIRED)

pkg_check_modules(libhs REQUIRED IMPORTED_TARGET libhs)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)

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
