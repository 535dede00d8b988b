# Builds Tunebank without root; docs/installing.md has the commands.
name: tunebank
channels: [conda-forge]
dependencies:
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - cli11
  - libabseil
  - libarchive
  - libboost-devel
  - libgrpc
  - libpq
  - libprotobuf
  - libsqlite
  - mimalloc
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - re2
  - rocksdb
  - simdjson
  - vectorscan
  - xxhash
  - zlib
  - zstd
