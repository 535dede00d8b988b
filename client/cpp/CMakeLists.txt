add_library(tunebank_client
  breaker.cc bundle.cc bundle_file.cc channel.cc client.cc connection.cc
  endpoint.cc lease.cc)
add_library(tunebank::client ALIAS tunebank_client)
target_link_libraries(tunebank_client
  PUBLIC tunebank_vocabulary PRIVATE tunebank_service ZLIB::ZLIB)
