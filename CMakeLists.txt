cmake_minimum_required(VERSION 3.25)
project(tunebank VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Another project that adds this one wants the client library, and no RocksDB.
string(COMPARE NOTEQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} is_added)
option(TUNEBANK_CLIENT_ONLY "Build only the client library" ${is_added})

include(GNUInstallDirs)
include(cmake/ClientDependencies.cmake)
include(cmake/Generate.cmake)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC 12 sees overlaps within std::string that are not there.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_link_options(-Wl,--as-needed)

add_subdirectory(util)
add_subdirectory(proto)
add_subdirectory(client/cpp)
if(NOT TUNEBANK_CLIENT_ONLY)
  include(cmake/Dependencies.cmake)
  add_subdirectory(logs)
  add_subdirectory(storage)
  add_subdirectory(server)
  add_subdirectory(client)
  add_subdirectory(examples)
endif()
if(NOT is_added)
  include(cmake/Install.cmake)
endif()

option(TUNEBANK_TESTS "Build the tests and benchmarks" OFF)
if(TUNEBANK_TESTS)
  add_subdirectory(tests)
endif()
