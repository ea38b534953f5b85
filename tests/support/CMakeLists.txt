add_library(shapecache_test_support STATIC process.cc test_daemon.cc)
target_include_directories(shapecache_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(shapecache_test_support
  PRIVATE SHAPECACHE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(shapecache_test_support PUBLIC shapecache::client)
if(TARGET shapecached)
  add_dependencies(shapecache_test_support shapecached)
endif()

add_library(shapecache_test_raw_peer STATIC raw_peer.cc)
target_link_libraries(shapecache_test_raw_peer PUBLIC shapecache_internal)
