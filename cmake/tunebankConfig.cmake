# For find_package(tunebank), which gives the target tunebank::client.
include(${CMAKE_CURRENT_LIST_DIR}/ClientDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tunebankTargets.cmake)
