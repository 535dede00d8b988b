add_executable(example_compiler compiler.cc)
target_link_libraries(example_compiler PRIVATE tunebank::client)
