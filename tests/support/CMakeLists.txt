# Small libraries, so that a test waits only for what it uses.

add_library(shapecache_test_process STATIC kill_at_step.cc process.cc)
target_include_directories(shapecache_test_process PUBLIC ${PROJECT_SOURCE_DIR})

# A real daemon and the shared client library.
add_library(shapecache_test_support STATIC test_daemon.cc)
target_compile_definitions(shapecache_test_support
  PRIVATE SHAPECACHE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(shapecache_test_support PUBLIC shapecache_test_process shapecache::client)
add_dependencies(shapecache_test_support shapecached)

# Other ways to reach that daemon: raw frames, HTTP, and other users.
add_library(shapecache_test_peers STATIC harness.cc raw_peer.cc)
target_compile_options(shapecache_test_peers PRIVATE ${SHAPECACHE_TEST_OPTIONS})
target_link_libraries(shapecache_test_peers PUBLIC shapecache_test_support shapecache_internal)

# The recorded cases and the naive calculations.
find_package(nlohmann_json REQUIRED)
add_library(shapecache_test_cases STATIC cases.cc naive_tad.cc)
set_source_files_properties(cases.cc PROPERTIES
  COMPILE_OPTIONS "${SHAPECACHE_TEST_OPTIONS}"
  COMPILE_DEFINITIONS SHAPECACHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(shapecache_test_cases
  PUBLIC shapecache_internal
  PRIVATE shapecache_text nlohmann_json::nlohmann_json)

add_library(shapecache_test_patterns STATIC request_patterns.cc)
target_link_libraries(shapecache_test_patterns PUBLIC shapecache_text)
